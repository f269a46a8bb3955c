// The cases of nn/decoder_layers.hpp.
#include <algorithm>

#include "bench/cases.hpp"
#include "nn/decoder_layers.hpp"
#include "nn/gru_ops.hpp"
#include "nn/layers.hpp"

namespace throng::bench {
namespace {

/// Lengths fall evenly from `steps` towards 1.
Steps falling_steps(const Sizes& sizes) {
  std::vector<int> lengths(sizes["sentences"]);
  for (int64_t i = 0; i < std::ssize(lengths); ++i)
    lengths[i] = static_cast<int>(sizes["steps"] - i * sizes["steps"] / sizes["sentences"]);
  return steps_of(lengths);
}

OpCase decoder_gru_case() {
  const auto prepare = [](Trial& trial, const Sizes& sizes) -> Trial::Forward {
    const int64_t hidden = sizes["hidden"];
    const Steps steps = falling_steps(sizes);
    const Var gates = trial.input("the gates", steps.rows(), kGruGates * hidden);
    const Var initial = trial.input("the initial state", sizes["sentences"] + 1, hidden);
    const Var weight =
        trial.master("the weight", kGruGates * hidden, hidden, 1.0F / std::sqrt(static_cast<float>(hidden)));
    const Var bias = trial.master("the bias", 1, kGruGates * hidden);
    return [=](Tape& tape) { return gru(tape, gates, initial, weight, bias, steps); };
  };
  return {.name = "decoder_gru",
          .summary = "a one-directional GRU's recurrence from a given state",
          .sizes = "sentences=32,steps=24,hidden=512",
          .cpu_sizes = "",
          .tests = {"sentences=0,hidden=4", "sentences=1,steps=1,hidden=1", "sentences=7,steps=5,hidden=11",
                    "sentences=2,steps=3,hidden=130"},
          .prepare = prepare,
          .cost =
              [](const Sizes& sizes, double) {
                const auto rows = static_cast<double>(falling_steps(sizes).rows());
                return Cost{6 * rows * kGruGates * std::pow(sizes["hidden"], 2), 0};
              },
          // The libraries offer the recurrence only together with its input product.
          .baselines = [](const Context&) { return std::vector<Baseline>{}; }};
}

OpCase source_attention_case() {
  const auto prepare = [](Trial& trial, const Sizes& sizes) -> Trial::Forward {
    const Steps steps = falling_steps(sizes);
    const int64_t longest = sizes["source"];
    std::vector<int32_t> offsets = {0};
    for (int64_t i = 0; i < sizes["sentences"]; ++i)
      offsets.push_back(offsets.back() + static_cast<int32_t>(longest - i % (longest + 1)));
    const Sources sources{trial.upload(offsets), static_cast<int>(longest)};
    const float scale = std::pow(static_cast<float>(sizes["cols"]), -0.25F);
    const Var queries = trial.input("the queries", steps.rows(), sizes["cols"], scale);
    const Var keys = trial.input("the keys", offsets.back(), sizes["cols"], scale);
    const Var values = trial.input("the values", offsets.back(), sizes["cols"]);
    return [=](Tape& tape) {
      return attend(tape, dot_scores(tape, queries, steps, keys, sources), steps, values, sources);
    };
  };
  return {"source_attention",
          "dot attention from a decoder to sources of unequal lengths",
          "sentences=32,steps=24,source=50,cols=512",
          "",
          {"sentences=0,cols=4", "sentences=1,steps=1,source=1,cols=1",
           "sentences=7,steps=4,source=3,cols=11", "sentences=2,steps=2,source=35,cols=130"},
          prepare};
}

OpCase greedy_choice_case() {
  const auto prepare = [](Trial& trial, const Sizes& sizes) -> Trial::Forward {
    // Scores have 8 bits, so wide rows have ties.
    const Var scores(trial.random(sizes["rows"], sizes["vocabulary"], trial.dtype()));
    const Var table = trial.master("the table", sizes["vocabulary"], sizes["cols"]);
    int32_t* const chosen = trial.upload(std::vector<int32_t>(sizes["rows"]));
    return [=](Tape& tape) {
      choose_greedily(tape, scores, chosen);
      return embedding(tape, table, chosen, scores.rows());
    };
  };
  return {"greedy_choice",
          "each row's best word, and its embedding",
          "rows=8192,vocabulary=800,cols=64",
          "",
          {"rows=0,vocabulary=3,cols=2", "rows=1,vocabulary=1,cols=1", "rows=9,vocabulary=1031,cols=3"},
          prepare};
}

}  // namespace

void add_decoder_cases(std::vector<OpCase>& cases) {
  cases.push_back(decoder_gru_case());
  cases.push_back(source_attention_case());
  cases.push_back(greedy_choice_case());
}

}  // namespace throng::bench

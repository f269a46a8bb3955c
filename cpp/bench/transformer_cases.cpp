// The cases of nn/transformer_layers.hpp.
#include <cmath>

#include "bench/cases.hpp"
#include "nn/packed_batch.hpp"
#include "nn/transformer_layers.hpp"

namespace throng::bench {
namespace {

float dropout_rate(const Sizes& sizes) { return static_cast<float>(sizes["dropout"]) / 100; }

/// Lengths run evenly from 0.3 to 1.7 times their mean, which is near the spread of MultiWOZ's dialogues.
/// With forks, that many side branches leave each sequence, each as long as the stretch before it.
PackedBatch layout_of(const Sizes& sizes) {
  const int64_t count = sizes["sequences"];
  const int64_t forks = sizes["forks"];
  PackedBatch batch;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t length = sizes["length"] * (3 * count + 7 * (2 * i + 1)) / (10 * count);
    const std::vector<int32_t> stretch(length / (2 * forks + 1));
    int last = batch.add(stretch);
    for (int64_t fork = 0; fork < forks; ++fork) {
      batch.add(stretch, {}, last);
      last = batch.add(stretch, {}, last);
    }
  }
  return batch;
}

OpCase attention_case() {
  const auto prepare = [](Trial& trial, const Sizes& sizes) -> Trial::Forward {
    const PackedBatch batch = layout_of(sizes);
    const auto heads = static_cast<int>(sizes["heads"]);
    const Var qkv = trial.input("qkv", batch.size(), 3 * heads * sizes["width"], 2.0F);
    const AttentionMask mask{trial.upload(batch.roots), trial.upload(batch.ends)};
    const float scale = 1.0F / std::sqrt(static_cast<float>(sizes["width"]));
    return [=](Tape& tape) { return attention(tape, qkv, mask, heads, scale, dropout_rate(sizes)); };
  };
  const auto cost = [](const Sizes& sizes, double bytes) {
    const PackedBatch batch = layout_of(sizes);
    const auto cols = static_cast<double>(sizes["heads"] * sizes["width"]);
    double pairs = 0;
    for (const int32_t position : batch.positions) pairs += position + 1;
    return Cost{14 * pairs * cols, 12 * bytes * cols * static_cast<double>(batch.size())};
  };
  const auto baselines = [](const Context& context) {
    const PackedBatch batch = layout_of(context.sizes);
    std::vector<std::string> lengths;
    for (int root = 0; root < batch.size(); root = batch.ends[root])
      lengths.push_back(std::to_string(batch.ends[root] - root));
    if (context.sizes["forks"] > 0)
      return std::vector{Baseline{"PyTorch", {}, "its fused attention has no tree mask"}};
    return script_baselines(context, "attention_torch.py", lengths);
  };
  return {"attention",
          "causal or tree-masked attention on packed sequences",
          "sequences=16,length=496,forks=0,heads=12,width=64,dropout=10",
          "sequences=4",
          {"sequences=0", "sequences=1,length=1,heads=1", "sequences=9,length=9,heads=3,width=12",
           "sequences=1,length=129,heads=1,dropout=0", "sequences=2,length=110,heads=2",
           "sequences=1,length=400,forks=1,heads=1", "sequences=3,length=50,forks=3,heads=1",
           "sequences=1,length=20,forks=1,heads=1,width=160"},
          prepare,
          cost,
          baselines};
}

OpCase add_norm_case() {
  const auto prepare = [](Trial& trial, const Sizes& sizes) -> Trial::Forward {
    const int64_t cols = sizes["cols"];
    const Var branch = trial.input("the branch", sizes["rows"], cols);
    const Var other = trial.input("the second branch", sizes["rows"], cols);
    const Var gain = trial.master("the gain", 1, cols);
    const Var bias = trial.master("the bias", 1, cols);
    return [=](Tape& tape) {
      const Normalized first = add_norm(tape, {}, branch, dropout_rate(sizes), gain, bias, 1e-5F);
      const Normalized second = add_norm(tape, first.sum, first.out, dropout_rate(sizes), gain, bias, 1e-5F);
      return add_norm(tape, second.sum, other, dropout_rate(sizes), gain, bias, 1e-5F).out;
    };
  };
  return {"add_norm",
          "three steps of dropout, residual sum and layer norm",
          "rows=8192,cols=768,dropout=10",
          "rows=2048",
          {"rows=0", "rows=1,cols=7,dropout=0", "rows=5,cols=261", "rows=1030,cols=16"},
          prepare,
          [](const Sizes& sizes, double bytes) {
            return Cost{0, (12 * bytes + 48) * static_cast<double>(sizes["rows"] * sizes["cols"])};
          }};
}

Cost product_cost(const Sizes& sizes, double /*bytes*/) {
  return {6.0 * static_cast<double>(sizes["rows"] * sizes["inputs"] * sizes["outputs"]), 0};
}

OpCase linear_gelu_case() {
  const auto prepare = [](Trial& trial, const Sizes& sizes) -> Trial::Forward {
    const Var x = trial.input("x", sizes["rows"], sizes["inputs"]);
    const Var weight = trial.parameter("the weight", sizes["inputs"], sizes["outputs"], 0.25F);
    const Var bias = trial.parameter("the bias", 1, sizes["outputs"]);
    return [=](Tape& tape) { return linear_gelu(tape, x, weight, bias); };
  };
  return {"linear_gelu",
          "matrix product with bias and GELU in its epilogue",
          "rows=8192,inputs=768,outputs=3072",
          "rows=1024",
          {"rows=0,inputs=8,outputs=8", "rows=3,inputs=5,outputs=7", "rows=33,inputs=24,outputs=392"},
          prepare,
          product_cost};
}

OpCase output_loss_case() {
  const auto prepare = [](Trial& trial, const Sizes& sizes) -> Trial::Forward {
    const int64_t classes = sizes["outputs"];
    const Var x = trial.input("x", sizes["rows"], sizes["inputs"]);
    const Var weight = trial.parameter("the weight", round_up<int64_t>(classes, 64), sizes["inputs"], 0.25F);
    const Targets targets{trial.ids(sizes["rows"], -1, static_cast<int>(classes)),
                          trial.loss_weights(sizes["rows"])};
    return [=](Tape& tape) { return output_loss(tape, x, weight, classes, targets, sizes["band"]); };
  };
  return {"output_loss",
          "output layer and cross-entropy",
          "rows=4096,inputs=768,outputs=50257,band=0",
          "rows=256,outputs=8000",
          {"rows=0,inputs=8,outputs=8", "rows=5,inputs=7,outputs=3", "rows=19,inputs=16,outputs=130,band=8"},
          prepare,
          product_cost};
}

}  // namespace

void add_transformer_cases(std::vector<OpCase>& cases) {
  cases.push_back(attention_case());
  cases.push_back(add_norm_case());
  cases.push_back(linear_gelu_case());
  cases.push_back(output_loss_case());
}

}  // namespace throng::bench

// The cases of nn/attentive_layers.hpp, and the inference of the restaurant task's Sequicity networks.
#include <algorithm>
#include <cmath>

#include "bench/cases.hpp"
#include "bench/handover.hpp"
#include "nn/attentive_layers.hpp"
#include "nn/gru_ops.hpp"
#include "users/sequicity/user.hpp"

namespace throng::bench {
namespace {

using namespace sequicity;

/// Lengths fall from `longest` to zero, and start again.
struct Ragged {
  Ragged(Trial& trial, int64_t sentences, int64_t longest) {
    std::vector<int32_t> offsets = {0};
    for (int64_t i = 0; i < sentences; ++i)
      offsets.push_back(offsets.back() + static_cast<int32_t>(longest - i % (longest + 1)));
    sources = {trial.upload(offsets), static_cast<int>(longest)};
    packed = {sources.offsets, static_cast<int>(sentences)};
    rows = offsets.back();
  }

  Sources sources;
  PackedSentences packed;
  int64_t rows;
};

/// The libraries have neither layer.
std::vector<Baseline> no_baselines(const Context& /*context*/) { return {}; }

Trial::Forward prepare_attentive_gru(Trial& trial, const Sizes& sizes) {
  const int64_t hidden = sizes["hidden"];
  const int64_t count = sizes["sources"];
  const float scale = 1.0F / std::sqrt(static_cast<float>(hidden));
  const Ragged steps(trial, sizes["sentences"], sizes["steps"]);
  const Var gates = trial.input("the gates", steps.rows, kGruGates * hidden);
  const Var initial = trial.input("the initial state", sizes["sentences"], hidden);
  AttentiveWeights weights{trial.master("the weight", hidden, (kGruGates + count) * hidden, scale),
                           trial.master("the bias", 1, (kGruGates + count) * hidden)};
  if (count > 0) {
    weights.context = trial.master("the contexts' weight", count * hidden, kGruGates * hidden, scale);
    weights.vectors = trial.master("the vectors", count, hidden, 2 * scale);
  }
  std::vector<AttendedSource> sources;
  for (int64_t i = 0; i < count; ++i) {
    const Ragged source(trial, sizes["sentences"], sizes["source"] + i);
    sources.push_back({source.sources, trial.input(fmt::format("keys {}", i), source.rows, hidden),
                       trial.input(fmt::format("values {}", i), source.rows, hidden)});
  }
  return [=](Tape& tape) { return attentive_gru(tape, gates, initial, weights, sources, steps.packed); };
}

Trial::Forward prepare_copy_loss(Trial& trial, const Sizes& sizes) {
  const auto words = static_cast<int>(sizes["words"]);
  const Ragged steps(trial, sizes["sentences"], sizes["steps"]);
  const Var logits = trial.input("the logits", steps.rows, words);
  const Var states = trial.input("the states", steps.rows, sizes["hidden"]);
  std::array<CopiedSource, 2> sources;
  for (int i = 0; i < 2; ++i) {
    const Ragged source(trial, sizes["sentences"], sizes["source"] + i);
    sources[i] = {source.sources, trial.input(fmt::format("keys {}", i), source.rows, sizes["hidden"]),
                  trial.ids(source.rows, 0, words)};
  }
  const Targets targets{trial.ids(steps.rows, 0, words), trial.loss_weights(steps.rows)};
  return [=](Tape& tape) { return copy_loss(tape, logits, states, sources, steps.packed, targets); };
}

/// The held-out turns, over and over, each time with other noise.
std::vector<Prompt> typical_prompts(const UserNetwork& network, int count) {
  std::vector<Prompt> prompts(count);
  for (int i = 0; i < count; ++i) {
    const Example& example = network.held_out[i % network.held_out.size()];
    prompts[i] = {RandomKey::from_seed(i), {}, example.input, example.goal};
    for (const int16_t word : example.before) prompts[i].before.push(word);
  }
  return prompts;
}

struct Job {
  Job(Backend& backend, std::span<const Prompt> given)
      : prompts(backend, given), answers(backend, given.size()) {}

  void submit(Engine& engine) const {
    engine.run({prompts.data(), answers.data(), static_cast<int>(prompts.size())});
  }
  std::vector<Answer> answer(Engine& engine) const {
    submit(engine);
    return answers.download();
  }

  Buffer<Prompt> prompts;
  Buffer<Answer> answers;
};

/// Checks the last turn against itself alone, and the last turns against the CPU backend.
std::string check_answers(Backend& backend, Engine& engine, const Frozen& frozen,
                          std::span<const Prompt> prompts, std::span<const Answer> answers) {
  require(Job(backend, prompts.last(1)).answer(engine)[0].chose_as(answers.back()),
          "a turn has another answer alone than among {}", prompts.size());
  const char* invariant = "a turn alone has the same answer";
  if (backend.device() == Device::kCpu) return invariant;
  const size_t compared = std::min<size_t>(prompts.size(), 4096);
  const auto cpu = make_backend(Device::kCpu);
  const std::vector<Answer> expected =
      Job(*cpu, prompts.last(compared)).answer(*cpu->gru().steps().sequicity().load(frozen));
  size_t others = 0;
  for (size_t i = 0; i < compared; ++i) others += expected[i].chose_as(answers.last(compared)[i]) ? 0 : 1;
  // Near-ties may fall either way.
  require(others <= 1 + compared / 1000, "{} of {} answers are not the CPU's", others, compared);
  return fmt::format("{} of {} answers are the CPU backend's; {}", compared - others, compared, invariant);
}

template <class Item, class List>
void put_lists(TensorFile& file, const std::string& name, std::span<const Item> items, List Item::*list) {
  constexpr int64_t kWidth = std::extent_v<decltype(List::words)>;
  std::vector<int32_t> words(items.size() * kWidth, -1);
  for (size_t i = 0; i < items.size(); ++i) std::ranges::copy(items[i].*list, &words[i * kWidth]);
  put_integers(file, name, {std::ssize(items), kWidth}, words);
}

/// The script checks its own answers against these.
std::vector<Baseline> torch_baselines(const Context& context, const UserNetwork& network,
                                      std::span<const Prompt> prompts, std::span<const Answer> answers) {
  TensorFile file = network.weights;
  put_lists(file, "before", prompts, &Prompt::before);
  put_lists(file, "input", prompts, &Prompt::input);
  put_lists(file, "goal", prompts, &Prompt::goal);
  put_lists(file, "expected.span", answers, &Answer::span);
  put_lists(file, "expected.sentence", answers, &Answer::sentence);
  std::vector<int32_t> acts;
  for (const Answer& answer : answers) acts.push_back(answer.act);
  put_integers(file, "expected.act", {std::ssize(acts)}, acts);
  std::vector<float> noise;
  for (const Prompt& prompt : prompts) {
    for (int i = 0; i < kEncoderPasses * network.shape.hidden; ++i)
      noise.push_back(prompt.noise_at(i / network.shape.hidden, i % network.shape.hidden));
  }
  file.put_floats("noise", {std::ssize(prompts), kEncoderPasses, network.shape.hidden}, noise);
  return script_baselines_on(context, "sequicity_torch.py", file);
}

void measure_head(const Context& context, const UserNetwork& network,
                  std::vector<Measurement>& measurements) {
  const auto from = static_cast<int>(context.sizes["from"]);
  const auto to = static_cast<int>(context.sizes["to"]);
  const Frozen frozen(network.shape, network.weights);
  const auto engine = context.backend.gru().steps().sequicity().load(frozen);
  int done = 0;
  for (const int count : {from, 256, 4096, to}) {
    if (count <= done || count > to) continue;
    done = count;
    const std::vector<Prompt> prompts = typical_prompts(network, count);
    const Job job(context.backend, prompts);
    const std::vector<Answer> answers = job.answer(*engine);
    double written = 0;
    for (const Answer& answer : answers) written += answer.span.count + answer.sentence.count;
    measurements.push_back({.label = fmt::format("{} head, batch {}", head_name(network.shape.head), count),
                            .check = check_answers(context.backend, *engine, frozen, prompts, answers),
                            .timing = time_calls(context, [&] { job.submit(*engine); }),
                            .work = static_cast<double>(count),
                            .unit = "turns",
                            .baselines = torch_baselines(context, network, prompts, answers),
                            .figures = {{"words written a turn", written / count}}});
  }
}

std::vector<Measurement> run_sequicity(const Context& context) {
  require(context.sizes["from"] > 0 && context.sizes["from"] <= context.sizes["to"],
          "batches must run from at least 1 upwards, not from {} to {}", context.sizes["from"],
          context.sizes["to"]);
  const Task task = Task::load("restaurant", context.data);
  const UserCorpus corpus = labelled_corpus(task);
  Recipe recipe;
  recipe.dialogues = static_cast<int>(context.sizes["dialogues"]);
  recipe.training.epochs = static_cast<int>(context.sizes["epochs"]);
  std::vector<Measurement> measurements;
  for (const Head head : {Head::kAct, Head::kSentence}) {
    recipe.shape.head = head;
    measure_head(context, user_network(context.backend, task.schema, corpus, recipe), measurements);
  }
  return measurements;
}

}  // namespace

void add_attentive_cases(std::vector<OpCase>& cases) {
  cases.push_back(
      {.name = "attentive_gru",
       .summary = "a GRU that attends additively before each step, for training",
       .sizes = "sentences=32,steps=40,sources=3,source=48,hidden=50",
       .cpu_sizes = "",
       .tests = {"sentences=0,hidden=4", "sentences=1,steps=1,sources=1,source=1,hidden=1",
                 "sentences=4,steps=3,source=2,hidden=11", "sentences=2,steps=3,sources=0,hidden=9",
                 "sentences=1,steps=2,sources=1,source=70,hidden=65"},
       .prepare = prepare_attentive_gru,
       .baselines = no_baselines});
  cases.push_back({.name = "copy_loss",
                   .summary = "cross-entropy over words that are generated or copied",
                   .sizes = "sentences=32,steps=40,source=48,words=800,hidden=50",
                   .cpu_sizes = "",
                   .tests = {"sentences=0,words=2,hidden=4", "sentences=4,steps=3,source=2,words=3,hidden=11",
                             "sentences=1,steps=2,source=70,words=515,hidden=9"},
                   .prepare = prepare_copy_loss,
                   .baselines = no_baselines});
}

Benchmark sequicity_benchmark() {
  return {"sequicity", "the Sequicity users' inference, on held-out turns; it trains them if need be",
          "from=16,to=65536,dialogues=0,epochs=100", "to=256", run_sequicity};
}

}  // namespace throng::bench

// Decoding with DistilGPT2: plain steps at a fixed context, and whole dialogue turns from a tuned model.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "bench/bench.hpp"
#include "bench/dialogues.hpp"
#include "bench/handover.hpp"
#include "core/buffer.hpp"
#include "data/hub.hpp"
#include "nn/decode/generator.hpp"

namespace throng::bench {
namespace {

/// What the user adds in each turn, up to the marker at which the model takes over.
using Script = std::vector<Tokens>;

constexpr const char* kScript = "gpt2_decoding_torch.py";
constexpr int kTuningDialogues = 4000;
constexpr int kLongestUserTurn = 48;
constexpr int kSlack = 32;  // Tokens of cache beyond a sequence's own, for its last page and a copy of that.

struct Outcome {
  Measurement measurement;
  Tokens sample;  ///< One whole sequence, which a baseline must reproduce in fp32.
};

/// Scores the new tokens of a reply afresh, on the CPU with no cache and no drafts.
std::string check_reply(const Gpt2Weights& weights, DType dtype, const HostResult& reply, int prompt) {
  const auto cpu = make_backend(Device::kCpu);
  const HostRequest request{reply.tokens, {.score_from = prompt}};
  const HostResult expected = Generator(*cpu, weights, {.seats = 1}).generate({&request, 1})[0];
  float largest = 0;
  for (size_t i = prompt; i < reply.tokens.size(); ++i)
    largest = std::max(largest, std::abs(reply.log_probs[i] - expected.log_probs[i]));
  require(largest < (dtype == DType::kF32 ? 1e-3F : 0.5F), "a log-probability is {} from the CPU backend's",
          largest);
  return fmt::format("{} log-probabilities are within {:.2g} of scoring them afresh on the CPU",
                     reply.tokens.size() - prompt, largest);
}

Measurement with_baselines(const Context& context, const Gpt2Weights& weights, Outcome outcome,
                           Json settings) {
  settings["sample"] = outcome.sample;
  outcome.measurement.baselines = model_baselines(context, kScript, weights, std::move(settings));
  return outcome.measurement;
}

Cost plain_cost(const Gpt2Config& config, DType dtype, const Sizes& sizes, double prompt) {
  const double batch = sizes["batch"];
  const double steps = sizes["new"];
  const double trunk = config.width * config.layers * (4.0 * config.width + 2.0 * config.inner);
  const double all = trunk + 1.0 * config.width * config.vocabulary;
  const double keys_and_values = 2.0 * config.width * config.layers * batch * (prompt + (steps - 1) / 2);
  const double prefill = sizes["prefill"] != 0 ? batch * (prompt - 1) * trunk : 0;
  return {2 * (prefill + steps * (batch * all + keys_and_values)),
          size_of(dtype) * steps * (all + keys_and_values)};
}

Outcome time_plain(const Context& context, const Gpt2Weights& weights, const std::vector<Tokens>& prompts) {
  const int count = std::ssize(prompts);
  const int length = std::ssize(prompts[0]);
  const int steps = context.sizes["new"];
  const int stride = length + steps;
  Generator generator(context.backend, weights,
                      {.dtype = context.dtype,
                       .seats = count,
                       .cache_tokens = int64_t{count} * (stride + 2 * kSlack),
                       .drafts = 0,
                       .batch_invariant = false});
  Buffer<int32_t> tokens(context.backend, int64_t{count} * stride);
  for (int i = 0; i < count; ++i) tokens.upload(prompts[i], int64_t{i} * stride);
  const Buffer<GenerationRequest> requests(
      context.backend,
      std::vector(count, GenerationRequest{.length = length, .stages = {{.max_new = steps}}}));
  const Buffer<GenerationResult> results(context.backend, count);
  const Buffer<float> log_probs(context.backend, tokens.size());
  GeneratorCounts before;
  Measurement measurement{.work = 1.0 * count * steps, .unit = "tokens"};
  measurement.timing = time_calls(context, [&] {
    if (context.sizes["prefill"] != 0) generator.clear_cache();
    before = generator.counts();
    generator.generate({count, requests.data(), results.data(), tokens.data(), stride, log_probs.data()});
  });
  measurement.check = check_reply(weights, context.dtype,
                                  {{}, tokens.download(0, stride), log_probs.download(0, stride)}, length);
  measurement.cost = plain_cost(weights.config, context.dtype, context.sizes, length);
  measurement.figures = {{"µs a step", 1e6 * measurement.timing.seconds / steps},
                         {"rows a new token", (generator.counts().rows - before.rows) / measurement.work}};
  measurement.label = context.sizes["prefill"] != 0 ? "prompts included" : "prompts already cached";
  return {measurement, tokens.download(0, stride)};
}

std::vector<Measurement> run_plain(const Context& context) {
  LanguageModel model = LanguageModel::load(distilgpt2().name);
  const int64_t steps = context.sizes["new"];
  const int64_t length =
      context.sizes["context"] - steps / 2;  // So that the mean context is the one asked for.
  require(context.sizes["batch"] > 0 && steps > 0 && length > 1 &&
              length + steps <= model.weights.config.positions,
          "batch and new must be positive, and context must lie more than half of new from 1 and from {}",
          model.weights.config.positions);
  Tokens text;
  for (const Tokens& dialogue : read_dialogues(context.data, model, 2000))
    text.insert(text.end(), dialogue.begin(), dialogue.end());
  // Prompts start at unrelated places, each with a first token of its own, so that they share no keys.
  std::vector<Tokens> prompts;
  for (int i = 0; i < context.sizes["batch"]; ++i) {
    const auto first = text.begin() + RandomKey::from_seed(i).below(std::ssize(text) - length);
    prompts.emplace_back(first, first + length)[0] = i % model.weights.config.vocabulary;
  }
  return {with_baselines(context, model.weights, time_plain(context, model.weights, prompts),
                         {{"prompts", prompts}})};
}

/// Of the dialogues that have enough turns, and no very long one.
std::vector<Script> user_scripts(std::span<const Tokens> dialogues, const BpeTokenizer& tokenizer,
                                 size_t turns, size_t count) {
  std::vector<Script> scripts;
  for (const Tokens& dialogue : dialogues) {
    Script script;
    for (auto from = dialogue.begin(); script.size() < turns;) {
      from = std::find(from, dialogue.end(), tokenizer.id("<sos_u>"));
      const auto last = std::find(from, dialogue.end(), tokenizer.id("<sos_b>"));
      if (last == dialogue.end() || last - from >= kLongestUserTurn) break;
      script.emplace_back(from, last + 1);
      from = last;
    }
    if (script.size() == turns && scripts.size() < count) scripts.push_back(script);
  }
  require(scripts.size() == count, "{} dialogues of {} turns are needed, and there are {}", count, turns,
          scripts.size());
  return scripts;
}

/// Returns the first dialogue's last turn, and the length of its prompt.
std::pair<HostResult, int> talk(Generator& generator, std::span<const Script> scripts,
                                const GenerationStage& stage) {
  std::vector<HostRequest> requests(scripts.size(), {{}, {.stages = {stage}}});
  std::vector<HostResult> replies(scripts.size());
  for (size_t turn = 0; turn < scripts[0].size(); ++turn) {
    for (size_t i = 0; i < scripts.size(); ++i) {
      Tokens& prompt = requests[i].prompt = std::move(replies[i].tokens);
      prompt.insert(prompt.end(), scripts[i][turn].begin(), scripts[i][turn].end());
    }
    replies = generator.generate(requests);
  }
  return {replies[0], requests[0].prompt.size()};
}

Outcome time_turns(const Context& context, const Gpt2Weights& weights, std::span<const Script> scripts,
                   int32_t stop, int64_t longest) {
  const int batch = context.sizes["batch"];
  const int64_t token_bytes = 2 * size_of(context.dtype) * weights.config.layers * weights.config.width;
  const int64_t affordable = context.backend.free_memory() * 2 / 3 / token_bytes;
  Generator generator(context.backend, weights,
                      {.dtype = context.dtype,
                       .seats = batch,
                       .cache_tokens = std::min(batch * (longest + kSlack), affordable),
                       .drafts = static_cast<int>(context.sizes["drafts"]),
                       .batch_invariant = false});
  const GenerationStage stage{.max_new = static_cast<int32_t>(context.sizes["new"]),
                              .stops = {stop, -1, -1, -1}};
  std::pair<HostResult, int> sample;
  GeneratorCounts before;
  Measurement measurement{.work = 1.0 * scripts.size() * scripts[0].size(), .unit = "turns"};
  measurement.timing = time_calls(context, [&] {
    // Every repetition starts from nothing, or it would draft the replies of the last.
    generator.clear_cache();
    generator.forget_drafts();
    before = generator.counts();
    for (size_t first = 0; first < scripts.size(); first += batch)
      sample = talk(generator, scripts.subspan(first, batch), stage);
  });
  measurement.check = check_reply(weights, context.dtype, sample.first, sample.second);
  const auto each_turn = [&](int64_t GeneratorCounts::*count) {
    return (generator.counts().*count - before.*count) / measurement.work;
  };
  measurement.figures = {{"new tokens a turn", each_turn(&GeneratorCounts::generated)},
                         {"of them drafted", each_turn(&GeneratorCounts::accepted)},
                         {"rows a turn", each_turn(&GeneratorCounts::rows)},
                         {"cached tokens a turn", each_turn(&GeneratorCounts::reused)}};
  return {measurement, sample.first.tokens};
}

std::vector<Measurement> run_turns(const Context& context) {
  const Sizes& sizes = context.sizes;
  LanguageModel model = LanguageModel::load(distilgpt2().name);
  const int64_t longest = sizes["turns"] * (kLongestUserTurn + sizes["new"]);
  require(sizes["batch"] > 0 && sizes["turns"] > 0 && sizes["new"] > 0 &&
              longest + sizes["new"] <= model.weights.config.positions,
          "batch, turns and new must be positive, and the turns must fit the model's positions");
  const std::vector<Tokens> dialogues = read_dialogues(context.data, model, SIZE_MAX);
  require(dialogues.size() > kTuningDialogues, "the corpus has only {} dialogues", dialogues.size());
  const std::vector<Script> scripts =
      user_scripts(std::span(dialogues).subspan(kTuningDialogues), model.tokenizer, sizes["turns"],
                   round_up(std::max<int64_t>(sizes["dialogues"], 1), sizes["batch"]));
  model.weights = tuned(context, model.weights, std::span(dialogues).first(kTuningDialogues), 5e-4F);
  const int32_t stop = model.tokenizer.id("<eos_r>");
  return {with_baselines(context, model.weights, time_turns(context, model.weights, scripts, stop, longest),
                         {{"dialogues", scripts}, {"stop", stop}, {"longest", longest}})};
}

}  // namespace

void add_decoding_benchmarks(std::vector<Benchmark>& list) {
  list.push_back({"decode_plain", "greedy steps of DistilGPT2, with no drafts and no shared prefixes",
                  "batch=1024,context=256,new=64,prefill=0,compile=1",
                  "batch=32,context=64,new=32,prefill=1,compile=0", run_plain});
  list.push_back({"decode_turns", "MultiWOZ turns from DistilGPT2, tuned first on other dialogues",
                  "batch=1024,dialogues=32,turns=4,new=96,drafts=7,tune=1000,tune_batch=16,compile=1",
                  "batch=8,dialogues=8,turns=3,tune=60,tune_batch=1,compile=0", run_turns});
}

}  // namespace throng::bench

// `throng generate`: continues the prompts of a JSON Lines file.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>

#include "cli/common.hpp"
#include "core/error.hpp"
#include "data/hub.hpp"
#include "data/lines.hpp"
#include "nn/decode/generator.hpp"
#include "nn/decode/prompts.hpp"
#include "nn/decode/state.hpp"
#include "nn/gpt2_weights.hpp"
#include "text/bpe.hpp"

namespace throng::cli {
namespace {

struct GenerateOptions {
  CommonOptions common;
  std::string model;
  std::string prompts;
  std::string out;
  std::string dtype = "fp32";
  int max_new_tokens = 64;
  Sampling sampling;
  uint64_t seed = 0;
  std::vector<std::string> stops;
  bool ignore_end = false;
  bool log_probs = false;
  bool logits = false;
  GeneratorOptions engine;

  [[nodiscard]] bool continues() const { return max_new_tokens > 0 || log_probs; }
  [[nodiscard]] bool runs_model() const { return continues() || logits; }
};

struct Prompt {
  Json line;  ///< Its other keys are passed through.
  std::vector<int32_t> ids;
};

std::vector<Prompt> read_prompts(const GenerateOptions& options, const BpeTokenizer& tokenizer,
                                 const Gpt2Config& config) {
  std::vector<Prompt> prompts;
  for (const auto& [text, place] : read_lines(options.prompts == "-" ? "/dev/stdin" : options.prompts)) {
    Json line = parse_json(text, place);
    require(line.contains("prompt") && line["prompt"].is_string(),
            R"({}: each line must be an object with a string, as in {{"prompt": "Hello"}})", place);
    std::vector<int32_t> ids = tokenizer.encode(line["prompt"].get_ref<const std::string&>());
    if (options.runs_model()) {
      require(!ids.empty(), "{}: the prompt is empty; to start from nothing, give \"{}\"", place,
              BpeTokenizer::kEndOfText);
      require(std::ssize(ids) < config.positions,
              "{}: the prompt has {} tokens, and the model's {} positions must hold it and a new one", place,
              ids.size(), config.positions);
      const int32_t largest = std::ranges::max(ids);
      require(largest < config.vocabulary, "{}: the model's {} tokens do not include the tokenizer's \"{}\"",
              place, config.vocabulary, tokenizer.bytes(largest));
    }
    prompts.push_back({std::move(line), std::move(ids)});
  }
  require(!prompts.empty(), "{} holds no prompts", options.prompts);
  return prompts;
}

GenerationStage make_stage(const GenerateOptions& options, const BpeTokenizer& tokenizer,
                           const Gpt2Config& config) {
  std::vector<int32_t> stops;
  if (!options.ignore_end && config.end_token >= 0) stops.push_back(config.end_token);
  for (const std::string& text : options.stops) {
    const std::vector<int32_t> ids = tokenizer.encode(text);
    require(ids.size() == 1, "--stop \"{}\" is {} tokens, and it must be one", text, ids.size());
    stops.push_back(ids[0]);
  }
  require(stops.size() <= GenerationStage::kMostStops,
          "there are {} stop tokens with the model's own, and the limit is {}", stops.size(),
          GenerationStage::kMostStops);
  GenerationStage stage{.max_new = options.max_new_tokens};
  std::ranges::copy(stops, stage.stops);
  return stage;
}

/// No more seats and cache than these prompts can use.
GeneratorOptions engine_options(const GenerateOptions& options, Backend& backend, const Gpt2Config& config,
                                const std::vector<Prompt>& prompts) {
  GeneratorOptions engine = options.engine;
  engine.dtype = choose_dtype(options.dtype, backend.device());
  const GeneratorOptions defaults = engine.with_defaults(backend, config);
  engine.seats = static_cast<int>(std::min<size_t>(defaults.seats, prompts.size()));
  engine.batch_invariant = engine.seats > 1 || engine.dtype == DType::kF32;
  int64_t longest = 0;
  for (const Prompt& prompt : prompts)
    longest = std::max(longest, std::ssize(prompt.ids) + options.max_new_tokens);
  const int64_t each =
      round_up<int64_t>(std::min<int64_t>(longest + 1, config.positions), decode::kPageTokens);
  engine.cache_tokens = std::min(defaults.cache_tokens, (engine.seats + 1) * each);
  return engine;
}

/// A model's vocabulary may be padded past its tokenizer's, and such a token has no text.
std::string text_of(std::vector<int32_t> ids, const BpeTokenizer& tokenizer) {
  std::erase_if(ids, [&](int32_t id) { return id >= tokenizer.size(); });
  return tokenizer.decode(ids);
}

void add_reply(Prompt& prompt, const HostResult& found, const BpeTokenizer& tokenizer, bool log_probs) {
  constexpr const char* kFinishes[] = {"limit", "stop", "context"};
  const std::vector<int32_t> ids(found.tokens.begin() + std::ssize(prompt.ids), found.tokens.end());
  prompt.line["prompt_ids"] = prompt.ids;
  prompt.line["ids"] = ids;
  prompt.line["text"] = text_of(ids, tokenizer);
  prompt.line["finish"] = kFinishes[static_cast<int>(found.result.finishes[0])];
  if (!log_probs) return;
  const auto split = found.log_probs.begin() + std::ssize(prompt.ids);
  prompt.line["prompt_log_probs"] = std::vector(found.log_probs.begin() + 1, split);
  prompt.line["log_probs"] = std::vector(split, found.log_probs.end());
}

void continue_prompts(const GenerateOptions& options, const Gpt2Config& config, const BpeTokenizer& tokenizer,
                      Generator& generator, std::vector<Prompt>& prompts) {
  const GenerationStage stage = make_stage(options, tokenizer, config);
  std::vector<HostRequest> requests;
  for (const Prompt& prompt : prompts) {
    requests.push_back({prompt.ids,
                        {.score_from = options.log_probs ? 1 : GenerationRequest::kScoreNothing,
                         .sampling = options.sampling,
                         .key = RandomKey::from_seed(options.seed).at(requests.size()),
                         .stages = {stage}}});
  }
  const auto start = std::chrono::steady_clock::now();
  constexpr size_t kAtOnce = 1 << 15;  // Bounds the arrays of a call.
  int cut_short = 0;
  for (size_t first = 0; first < requests.size(); first += kAtOnce) {
    size_t index = first;
    for (const HostResult& found :
         generator.generate(std::span(requests).subspan(first, std::min(kAtOnce, requests.size() - first)))) {
      add_reply(prompts[index++], found, tokenizer, options.log_probs);
      cut_short += found.result.finishes[0] == Finish::kContext ? 1 : 0;
    }
  }
  const GeneratorCounts& counts = generator.counts();
  fmt::print(
      stderr, "{} new tokens in {:.2f} s and {} steps; {} prompt tokens reused, {} of {} drafts right\n",
      counts.generated, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
      counts.steps, counts.reused, counts.accepted, counts.drafted);
  if (cut_short > 0) {
    fmt::print(stderr,
               "warning: {} of the replies ended at the model's {} positions, with the finish \"context\"\n",
               cut_short, config.positions);
  }
}

void write_replies(const GenerateOptions& options, const std::vector<Prompt>& prompts) {
  std::string text;
  for (const Prompt& prompt : prompts) text += prompt.line.dump() + '\n';
  if (!options.out.empty()) write_atomically(options.out, text);
  if (options.common.json) {
    std::ranges::replace(text, '\n', ',');
    text.pop_back();
    fmt::print("{{\"results\":[{}]}}\n", text);
  } else if (options.out.empty()) {
    fmt::print("{}", text);
  }
  require(std::fflush(stdout) == 0, "cannot write to standard output");
}

void generate(const GenerateOptions& options) {
  decode::validate(options.sampling);
  require(options.sampling.temperature > 0 || (options.sampling.top_k == 0 && options.sampling.top_p == 1),
          "--top-k and --top-p need a --temperature above zero; without one, decoding is greedy");
  std::error_code missing;
  require(!std::filesystem::equivalent(options.out, options.prompts, missing),
          "--out would overwrite the prompts");
  const Path folder = resolve_model(options.model);
  const Gpt2Weights weights = Gpt2Weights::load(folder);
  const BpeTokenizer tokenizer = BpeTokenizer::load(folder);
  std::vector<Prompt> prompts = read_prompts(options, tokenizer, weights.config);
  // A folder that cannot be written to should fail now, not after the work.
  if (!options.out.empty() && !std::filesystem::exists(options.out)) {
    write_atomically(options.out, "");
    std::filesystem::remove(options.out);
  }
  if (!options.continues()) {
    for (Prompt& prompt : prompts) add_reply(prompt, {{}, prompt.ids, {}}, tokenizer, false);
  }
  if (options.runs_model()) {
    const auto backend = options.common.open_backend();
    Generator generator(*backend, weights, engine_options(options, *backend, weights.config, prompts));
    if (options.continues()) continue_prompts(options, weights.config, tokenizer, generator, prompts);
    for (Prompt& prompt : prompts) {
      if (options.logits) prompt.line["logits"] = generator.next_logits(prompt.ids);
    }
  }
  write_replies(options, prompts);
}

}  // namespace

void add_generate_command(CLI::App& app) {
  const auto options = std::make_shared<GenerateOptions>();
  CLI::App* command = app.add_subcommand("generate", "Continue prompts with a GPT-2-family model");
  const CLI::Range count(0, INT32_MAX);
  command->add_option("--model", options->model, "A Hugging Face folder, or a fetched model's name")
      ->required();
  command->add_option("--prompts", options->prompts, "JSON Lines with \"prompt\"; - is standard input")
      ->required();
  command->add_option("--out", options->out, "Where to write the replies; else standard output");
  command->add_option("--max-new-tokens", options->max_new_tokens, "For each prompt; 0 only tokenises")
      ->check(count)
      ->capture_default_str();
  command->add_option("--temperature", options->sampling.temperature, "0 is greedy")->capture_default_str();
  command->add_option("--top-k", options->sampling.top_k, "Sample among this many tokens");
  command->add_option("--top-p", options->sampling.top_p, "Sample among tokens with this much probability");
  command->add_option("--seed", options->seed, "For sampling")->capture_default_str();
  command->add_option("--stop", options->stops, "The text of a token that ends a reply; up to three");
  command->add_flag("--ignore-end", options->ignore_end, "Go on past the model's end-of-text token");
  command->add_flag("--log-probs", options->log_probs, "Add the log-probability of every token");
  command->add_flag("--logits", options->logits, "Add the logits of the first new token");
  command->add_option("--dtype", options->dtype, "fp32, or on a GPU the much faster bf16")
      ->capture_default_str();
  command->add_option("--batch", options->engine.seats, "The most prompts that run at once")->check(count);
  command
      ->add_option("--drafts", options->engine.drafts,
                   "The most tokens guessed ahead; changes only the speed")
      ->capture_default_str();
  options->common.add_to(*command);
  command->callback([options] { generate(*options); });
}

}  // namespace throng::cli

// The loops of the RLHF paper on MultiWOZ: decoding test turns, a reward model's epoch, and PPO.
#include <cmath>
#include <nlohmann/json.hpp>

#include "bench/dialogues.hpp"
#include "bench/handover.hpp"
#include "data/folders.hpp"
#include "data/hub.hpp"
#include "multiwoz/score.hpp"
#include "rlhf/pair_learner.hpp"
#include "rlhf/ppo.hpp"
#include "ubar/decoding.hpp"

namespace throng::bench {
namespace {

using multiwoz::Split;
using ubar::Conversation;
using ubar::Span;

constexpr AdamSettings kAdam{.max_gradient_norm = 5};

/// The corpus and a UBAR model: DistilGPT2 or, if `width` is not zero, two random layers that are so wide.
class Setup {
 public:
  explicit Setup(const Context& context)
      : corpus(prepare_corpus(multiwoz::PrepareOptions::fetched(context.data), cache_folder())),
        model(ubar::base_model(source(context.sizes["width"]), dialogues_of(Split::kDev), 0)),
        format(model.tokenizer, model.weights.config.positions),
        context_(context) {}

  [[nodiscard]] ubar::Dialogues dialogues_of(Split split, int64_t most = 0) const {
    return ubar::dialogues_of(corpus, split, static_cast<int>(most));
  }

  /// On the development set, until its replies end about where the corpus's do.
  void tune() {
    std::vector<Tokens> sequences;
    for (Conversation& conversation : encode(format, dialogues_of(Split::kDev))) {
      conversation.tokens.resize(std::min<size_t>(conversation.tokens.size(), format.positions()));
      sequences.push_back(std::move(conversation.tokens));
    }
    model.weights = tuned(context_, model.weights, sequences, context_.sizes["width"] > 0 ? 4e-3F : 5e-4F);
  }

  const multiwoz::PreparedCorpus corpus;
  LanguageModel model;
  const ubar::Format format;

 private:
  static ubar::BaseModel source(int64_t size) {
    if (size == 0) return {distilgpt2().name, {}};
    const auto width = static_cast<int>(size);
    Gpt2Config config{
        .vocabulary = 1500, .width = width, .layers = 2, .heads = 2, .inner = 4 * width, .end_token = -1};
    config.validate("the shape");
    return {"", config};
  }

  const Context& context_;
};

Tokens copy_of(ubar::TokenSpan tokens) { return {tokens.begin(), tokens.end()}; }

/// For each turn, what the model was given since its last reply, and what it wrote.
Json turns_of(const Conversation& conversation) {
  Json turns = Json::array();
  int32_t from = 0;
  for (size_t turn = 0; turn < conversation.replies.size(); ++turn) {
    const auto [first, end] = conversation.replies[turn];
    turns.push_back({{"given", copy_of(conversation.prompt(turn, first - from))},
                     {"reply", copy_of(conversation.reply(turn))}});
    from = end;
  }
  return turns;
}

/// A reply depends on its prompt alone, so the first dialogue's must come out the same from an empty cache.
void check_replies(Generator& generator, const ubar::Format& format, const Conversation& conversation) {
  generator.clear_cache();
  const std::vector<Tokens> again = ubar::reply_to_each(generator, format, {&conversation, 1})[0];
  for (size_t turn = 0; turn < again.size(); ++turn)
    require(again[turn] == copy_of(conversation.reply(turn)), "reply {} differs when written afresh",
            turn + 1);
}

std::vector<Measurement> run_decoding(const Context& context) {
  Setup setup(context);
  setup.tune();
  const ubar::Dialogues dialogues = setup.dialogues_of(Split::kTest, context.sizes["dialogues"]);
  const multiwoz::DamdDatabase database(setup.corpus.cleaned_databases, multiwoz::TrainTimes::kCorrect);
  Generator generator(context.backend, setup.model.weights, {.dtype = context.dtype});
  ubar::Decoded decoded;
  multiwoz::Scores scores;
  GeneratorCounts before;
  const auto score = [&] { scores = ubar_scores(setup.corpus, decoded.predictions, {.gold_state = true}); };
  Measurement measurement{.unit = "turns"};
  measurement.timing = time_calls(context, [&] {
    generator.clear_cache();
    generator.forget_drafts();
    before = generator.counts();
    decoded = decode(generator, setup.format, database, dialogues, ubar::Setting::kPolicy);
    score();
  });
  measurement.work = static_cast<double>(decoded.turns);
  const auto each_turn = [&](int64_t GeneratorCounts::*count) {
    return static_cast<double>(generator.counts().*count - before.*count) / measurement.work;
  };
  measurement.figures = {{"new tokens a turn", each_turn(&GeneratorCounts::generated)},
                         {"of them drafted", each_turn(&GeneratorCounts::accepted)},
                         {"rows a turn", each_turn(&GeneratorCounts::rows)},
                         {"seconds of scoring", time_burst(context.backend, score, 1).seconds}};
  check_replies(generator, setup.format, decoded.conversations[0]);
  measurement.check =
      fmt::format("a dialogue's replies are the same afresh; {} of {} are well formed, and BLEU is {:.1f}",
                  decoded.well_formed, decoded.turns, scores.bleu.mean);
  Json settings{{"stop", setup.format.closes(Span::kResponse)},
                {"window", setup.format.window()},
                {"new", ubar::kLongestReply}};
  for (const Conversation& conversation : decoded.conversations)
    settings["conversations"].push_back(turns_of(conversation));
  measurement.baselines = model_baselines(context, "ubar_decoding_torch.py", setup.model.weights, settings);
  return {measurement};
}

/// The corpus's reply to each turn, over its reply in the same turn of the next dialogue, or in the last.
std::vector<rlhf::PairGroup> made_up_pairs(const std::vector<Conversation>& conversations, int window) {
  std::vector<rlhf::PairGroup> groups(conversations.size());
  for (size_t i = 0; i < groups.size(); ++i) {
    const Conversation& own = conversations[i];
    const Conversation& other = conversations[(i + 1) % groups.size()];
    for (size_t turn = 0; turn < own.replies.size(); ++turn) {
      groups[i].push_back({copy_of(own.prompt(turn, window)), copy_of(own.reply(turn)),
                           copy_of(other.reply(std::min(turn, other.replies.size() - 1)))});
    }
  }
  return groups;
}

double mean_loss(rlhf::PairLearner& learner, const rlhf::ReplyBatch& pairs) {
  learner.set_totals({});
  learner.evaluate(pairs);
  return learner.totals().loss / learner.totals().pairs;
}

std::vector<Measurement> run_reward_model(const Context& context) {
  constexpr float kLearningRate = 1e-4F;
  const size_t each = context.sizes["batch"];
  require(each > 0 && context.sizes["dialogues"] > 1, "batch must be positive, and dialogues at least 2");
  Setup setup(context);
  add_scalar_head(setup.model.weights, 0);
  const std::vector<rlhf::PairGroup> groups =
      made_up_pairs(encode(setup.format, setup.dialogues_of(Split::kTrain, context.sizes["dialogues"])),
                    setup.format.window());
  std::vector<std::vector<const rlhf::PairGroup*>> batches(ceil_div(groups.size(), each));
  Json pairs;
  double unshared = 0;
  for (size_t i = 0; i < groups.size(); ++i) {
    batches[i / each].push_back(&groups[i]);
    for (const auto& [prompt, chosen, rejected] : groups[i]) {
      pairs.push_back({prompt, chosen, rejected});
      unshared += static_cast<double>(2 * prompt.size() + chosen.size() + rejected.size());
    }
  }
  rlhf::PairLearner learner(context.backend, context.dtype, setup.model.weights, {}, kAdam);
  rlhf::ReplyTape::Size largest;
  double rows = 0;
  for (const auto& batch : batches) {
    const rlhf::ReplyTape::Size size = rlhf::ReplyTape::size_of(rlhf::pack_pairs(batch));
    largest = largest.or_larger(size);
    rows += static_cast<double>(size.rows);
  }
  learner.reserve(largest);

  const rlhf::ReplyBatch probe = rlhf::pack_pairs(batches[0]);
  const double before = mean_loss(learner, probe);
  Measurement measurement{.work = static_cast<double>(pairs.size()), .unit = "pairs"};
  measurement.timing = time_calls(context, [&] {
    for (const auto& batch : batches) {
      learner.accumulate(rlhf::pack_pairs(batch), {});
      learner.update(kLearningRate);
    }
  });
  const double after = mean_loss(learner, probe);
  require(after < before, "training took the loss from {} to {}", before, after);
  measurement.check = fmt::format("a batch's loss went from {:.3f} to {:.3f} in {} steps", before, after,
                                  learner.optimizer().checked_state().steps);
  measurement.figures = {{"rows a pair", rows / measurement.work},
                         {"without shared context", unshared / measurement.work}};
  measurement.baselines = model_baselines(context, "rlhf_torch.py", setup.model.weights,
                                          {{"pairs", std::move(pairs)},
                                           {"steps", batches.size()},
                                           {"learning_rate", kLearningRate},
                                           {"max_norm", kAdam.max_gradient_norm},
                                           {"probe_pairs", probe.replies() / 2},
                                           {"probe_loss", before}});
  return {measurement};
}

/// The turns of whole dialogues, one after another, as a run takes them.
std::vector<std::vector<ubar::TokenSpan>> prompt_batches(const std::vector<Conversation>& conversations,
                                                         int window, size_t each, size_t count) {
  require(each > 0 && count > 0, "batch and iterations must be positive");
  std::vector<std::vector<ubar::TokenSpan>> batches(count);
  size_t taken = 0;
  for (const Conversation& conversation : conversations) {
    for (size_t turn = 0; turn < conversation.replies.size() && taken < each * count; ++turn)
      batches[taken++ / each].push_back(conversation.prompt(turn, window));
  }
  require(taken == each * count, "batch times iterations must be at most {}", taken);
  return batches;
}

/// The training pass must give a reply's tokens the probabilities with which they were drawn.
std::string check_rollouts(const rlhf::PpoLearner& learner, const rlhf::Rollouts& rollouts, DType dtype) {
  const std::vector<Decision> decisions = learner.decisions();
  float largest = 0;
  for (size_t i = 0; i < decisions.size(); ++i)
    largest = std::max(largest, std::abs(decisions[i].log_probability - rollouts.log_probs[i]));
  require(largest < (dtype == DType::kF32 ? 1e-3F : 0.5F), "a log-probability is {} from the generator's",
          largest);
  return fmt::format("{} log-probabilities are within {:.2g} of the generator's", decisions.size(), largest);
}

std::vector<Measurement> run_ppo(const Context& context) {
  constexpr float kLearningRate = 1e-6F;
  const Sizes& sizes = context.sizes;
  require(sizes["passes"] > 0, "passes must be positive");
  Setup setup(context);
  const std::vector<Conversation> conversations = encode(setup.format, setup.dialogues_of(Split::kTest));
  const auto batches =
      prompt_batches(conversations, setup.format.window(), sizes["batch"], sizes["iterations"]);
  setup.tune();
  Gpt2Weights judge = setup.model.weights;
  add_scalar_head(judge, 0);
  Generator generator(context.backend, judge.config,
                      {.dtype = context.dtype, .seats = static_cast<int>(sizes["batch"])});
  const rlhf::PpoSettings ppo{.passes = static_cast<int>(sizes["passes"]),
                              .max_new = ubar::kLongestReply,
                              .stop_token = setup.format.closes(Span::kResponse),
                              .adam = kAdam};
  rlhf::PpoLearner learner(context.backend, context.dtype, generator, setup.model.weights, judge, ppo);

  const rlhf::Rollouts probe = learner.sample(batches[0], {});
  learner.begin(probe);
  learner.accumulate();
  Measurement measurement{.check = check_rollouts(learner, probe, context.dtype),
                          .work = static_cast<double>(batches.size()),
                          .unit = "iterations"};
  Json settings{{"stop", ppo.stop_token},
                {"new", ppo.max_new},
                {"learning_rate", kLearningRate},
                {"max_norm", kAdam.max_gradient_norm},
                {"kl_weight", ppo.kl_weight},
                {"discount", ppo.objective.discount},
                {"gae_lambda", ppo.objective.gae_lambda},
                {"clip", ppo.objective.clip},
                {"value_weight", ppo.objective.value_weight},
                {"probe_replies", probe.replies},
                {"probe_loss", learner.figures().loss}};
  uint64_t iteration = 0;
  double written = 0;
  measurement.timing = time_calls(context, [&] {
    generator.forget_drafts();  // It would know the replies to these very prompts.
    for (const auto& prompts : batches) {
      const rlhf::Rollouts rollouts = learner.sample(prompts, RandomKey::from_seed(iteration++));
      learner.learn(rollouts, kLearningRate);
      written += static_cast<double>(rollouts.log_probs.size());
    }
  });
  measurement.figures = {{"new tokens a reply", written / static_cast<double>(iteration * sizes["batch"])}};
  for (const auto& prompts : batches) {
    Json& batch = settings["batches"].emplace_back();
    for (const ubar::TokenSpan prompt : prompts) batch.push_back(copy_of(prompt));
  }
  measurement.baselines = model_baselines(context, "rlhf_torch.py", judge, settings);
  return {measurement};
}

}  // namespace

void add_rlhf_benchmarks(std::vector<Benchmark>& list) {
  list.push_back({"ubar_decode", "decoding and scoring MultiWOZ's test turns, with a UBAR model tuned first",
                  "dialogues=1000,width=0,tune=500,tune_batch=16,rows=512,compile=1",
                  "dialogues=64,width=128,tune=300,tune_batch=2,rows=32,compile=0", run_decoding});
  list.push_back({"reward_model", "a reward model's epoch on pairs of MultiWOZ replies",
                  "dialogues=6300,batch=16,width=0,pass_tokens=32768,compile=1",
                  "dialogues=16,batch=4,width=128,pass_tokens=2048,compile=0", run_reward_model});
  list.push_back({"token_ppo", "PPO on the tokens of a UBAR model's replies, generation included",
                  "batch=32,iterations=8,passes=4,width=0,tune=500,tune_batch=16,pass_tokens=8192,compile=1",
                  "iterations=1,width=128,tune=300,tune_batch=2,pass_tokens=2048,compile=0", run_ppo});
}

}  // namespace throng::bench

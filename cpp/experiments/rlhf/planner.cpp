#include "experiments/rlhf/planner.hpp"

#include <nlohmann/json.hpp>

#include "experiments/rlhf/prompts.hpp"

namespace throng::rlhf {

Planner::Planner(const Config& config, Workshop& workshop, int64_t seed, const Path& root,
                 const std::string& common)
    : config_(config),
      workshop_(workshop),
      seed_(seed),
      folds_(ubar::folds_of(workshop.train, kFolds, key(Purpose::kDeal))),
      plan_(root, fmt::format("{}\nseed {}", common, seed)) {}

const Stage& Planner::system(const SystemKind& kind) {
  const std::string name(kind.name);
  switch (kind.method) {
    case Method::kTuned:
      return kind.full ? full_model() : fold_model(0);
    case Method::kOnline:
      return online_model(name, kind.full ? full_model() : fold_model(0));
    case Method::kDpo:
      return pair_model(name, kind.feedback, {PairObjective::kDpo, config_.dpo_beta}, config_.dpo);
    case Method::kIpo:
      return pair_model(name, kind.feedback, {PairObjective::kIpo, config_.ipo_beta}, config_.ipo);
    default:
      return ppo_model(kind);
  }
}

const Stage& Planner::ppo_model(const SystemKind& kind) {
  const Stage* start = &fold_model(0);
  const Stage* judge = &reward_model(kind.feedback, kind.noise);
  const Stage* played = &dialogues(*start);
  const bool in_crowd = kind.method == Method::kCrowd;
  const auto work = [=, this](RunFolder& folder) {
    const Timetable& timetable = config_.ppo.timetable;
    const ubar::Format& format = workshop_.format;
    PpoSettings settings = config_.learner;
    settings.max_new = ubar::kLongestReply;
    settings.stop_token = format.closes(ubar::Span::kResponse);
    const Gpt2Weights weights = Gpt2Weights::load(start->model());
    PpoLearner learner(workshop_.backend, workshop_.dtype, workshop_.generator(), weights,
                       Gpt2Weights::load(judge->model("best")), settings);

    const Recorded recorded = read_dialogues(*played);
    RecordedPrompts own(recorded.train, timetable.batch, format.window(), key(Purpose::kOrder));
    std::optional<CrowdPrompts> crowd;
    if (in_crowd) {
      const CrowdSettings& users = config_.crowd;
      ubar::Meeting round = meeting();
      round.users = users.users;
      round.dialogues = ceil_div(round.dialogues, users.rounds);
      const std::string strategy =
          kind.strategy == "single" ? "single:" + users.names.front() : std::string(kind.strategy);
      crowd.emplace(workshop_.online(), round, users.names, Strategy::parse(strategy, users.names),
                    users.bandit,
                    CrowdPrompts::Rounds{users.rounds, ceil_div<int64_t>(own.steps_an_epoch(), users.rounds),
                                         timetable.batch, format.window(), users.test_dialogues},
                    folder);
    }
    PpoCourse course(learner, weights.config, crowd ? static_cast<PromptSupply&>(*crowd) : own,
                     batches_of(recorded.validation, timetable.batch, format.window()), config_.collapse,
                     key(Purpose::kReplies));
    return follow(course, timetable, format.tokenizer(), folder, std::string(kind.name));
  };
  return plan_.add(std::string(kind.name), config_.ppo.text + (in_crowd ? config_.crowd.text : ""),
                   {start, judge, played}, work);
}

}  // namespace throng::rlhf

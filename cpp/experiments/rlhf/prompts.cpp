#include "experiments/rlhf/prompts.hpp"

#include <nlohmann/json.hpp>

namespace throng::rlhf {

void to_json(Json& json, const Conversation& conversation) {
  json = {{"tokens", conversation.tokens}, {"replies", Json::array()}};
  for (const auto& [first, end] : conversation.replies) json["replies"].push_back({first, end});
}

void from_json(const Json& json, Conversation& conversation) {
  conversation = {json.at("tokens").get<Tokens>(), {}};
  for (const Json& reply : json.at("replies")) conversation.replies.push_back({reply.at(0), reply.at(1)});
}

std::vector<std::vector<TokenSpan>> batches_of(std::span<const Conversation> conversations, int batch,
                                               int window) {
  std::vector<std::vector<TokenSpan>> batches;
  for (const Conversation& conversation : conversations) {
    for (size_t turn = 0; turn < conversation.replies.size(); ++turn) {
      if (batches.empty() || std::ssize(batches.back()) == batch) batches.emplace_back();
      batches.back().push_back(conversation.prompt(turn, window));
    }
  }
  return batches;
}

RecordedPrompts::RecordedPrompts(std::vector<Conversation> conversations, int batch, int window,
                                 RandomKey key)
    : conversations_(std::move(conversations)), batch_(batch), window_(window), key_(key) {
  shuffle(0);
}

void RecordedPrompts::shuffle(int64_t epoch) {
  const int64_t count = std::ssize(conversations_);
  epoch_ = epoch;
  shuffled_.clear();
  for (int64_t i = 0; i < count; ++i)
    shuffled_.push_back(conversations_[permuted_index(key_.at(epoch), i, count)]);
  batches_ = batches_of(shuffled_, batch_, window_);
}

std::vector<TokenSpan> RecordedPrompts::prompts(int64_t step, PpoLearner& /*learner*/) {
  if (step / steps_an_epoch() != epoch_) shuffle(step / steps_an_epoch());
  return batches_[step % steps_an_epoch()];
}

Json RecordedPrompts::state() const { return {}; }

CrowdPrompts::CrowdPrompts(ubar::Online& online, ubar::Meeting meeting, std::vector<std::string> users,
                           const Strategy& strategy, const BanditSettings& bandit, const Rounds& rounds,
                           RunFolder& folder)
    : online_(online),
      meeting_(std::move(meeting)),
      users_(std::move(users)),
      adapts_(strategy.is_bandit()),
      rounds_(rounds),
      folder_(folder),
      curriculum_(strategy, bandit, users_.size()) {}

/// On training goals, in another order than the rounds'.
std::vector<double> CrowdPrompts::test(int64_t round, Generator& generator) const {
  ubar::Meeting trial = meeting_;
  trial.series = meeting_.series.at(-round);
  trial.goal_order = trial.series;
  trial.dialogues = rounds_.test_dialogues;
  trial.sampling = {};
  trial.keep_conversations = false;
  std::vector<double> success(users_.size());
  for (const ubar::Met& met : online_.play(generator, trial))
    success[met.user] += met.verdict.success ? 1 : 0;
  for (double& rate : success) rate /= trial.dialogues;
  return success;
}

void CrowdPrompts::play_round(int64_t round, Generator& generator) {
  Json line = {{"step", round * rounds_.steps}};
  if (adapts_ && round > 0) {
    const std::vector<double> success = test(round, generator);
    curriculum_.observe(round, success, played_);
    for (size_t user = 0; user < users_.size(); ++user) line["success"][users_[user]] = 100 * success[user];
  }
  ubar::Meeting meeting = meeting_;
  meeting.first += round * meeting.dialogues;
  for (size_t user = 0; user < users_.size(); ++user) {
    line["shares"][users_[user]] = curriculum_.probabilities()[user];
    meeting.shares.push_back(static_cast<float>(curriculum_.probabilities()[user]));
  }
  folder_.log(line);
  played_.assign(users_.size(), 0);
  conversations_.clear();
  for (ubar::Met& met : online_.play(generator, meeting)) {
    ++played_[met.user];
    conversations_.push_back(std::move(met.conversation));
  }
}

// Every strategy takes the same number of steps, so a round's turns may be left over or taken again.
std::vector<TokenSpan> CrowdPrompts::prompts(int64_t step, PpoLearner& learner) {
  if (step % rounds_.steps == 0) play_round(step / rounds_.steps, learner.generator());
  const auto turns = batches_of(conversations_, 1, rounds_.window);
  require(!turns.empty(), "a round's {} dialogues had no turn; lower crowd.rounds", conversations_.size());
  std::vector<TokenSpan> batch;
  for (int64_t at = step % rounds_.steps * rounds_.batch; std::ssize(batch) < rounds_.batch; ++at)
    batch.push_back(turns[at % turns.size()].front());
  return batch;
}

Json CrowdPrompts::state() const {
  return {{"curriculum", curriculum_.state()}, {"played", played_}, {"conversations", conversations_}};
}

void CrowdPrompts::restore(const Json& state) {
  curriculum_.restore(state.at("curriculum"));
  state.at("played").get_to(played_);
  state.at("conversations").get_to(conversations_);
}

}  // namespace throng::rlhf

// Parking, caching and replay, with stand-ins for users' networks.
#include "rl/population.hpp"
#include "rl/transcript.hpp"
#include "support/tasks.hpp"

namespace throng::testing {
namespace {

/// Picks a reply by a hash of all that it may depend on.
class Babbler final : public UserModel {
 public:
  Babbler(Backend& backend, SentenceBook& book, bool repeatable)
      : backend_(backend), book_(book), repeatable_(repeatable) {}

  [[nodiscard]] bool repeatable() const override { return repeatable_; }

  void answer(const UserRequest* requests, int count, UserReply* replies) override {
    using enum UserAct;
    static const std::vector<std::pair<UserAct, const char*>> lines = {
        {kInformType, "i need value_gear"},
        {kInformType, "somewhere in value_district"},
        {kAskInfo, "what is the fee , and the address ?"},
        {kMakeReservation, "book it for value_day"},
        {kAnythingElse, "any other ?"},
        {kGoodbye, "thank you"}};
    std::vector<UserRequest> asked(count);
    backend_.download(asked.data(), requests, asked.size() * sizeof(UserRequest));
    std::vector<UserReply> answers;
    for (const UserRequest& request : asked) {
      const bool opens = request.system.act == SystemAct::kStart;
      RandomKey key = repeatable_ ? RandomKey{request.goal.first} : request.noise;
      key = key.at(request.system.act).at(request.system.row).at(request.previous.memory);
      if (!opens) key = key.at(book_.with_values(request.previous.sentence, request.values).size());
      const auto& [act, text] = lines[key.below(opens ? 2 : static_cast<int>(lines.size()))];
      answers.push_back({book_.add(text), request.previous.memory + 1, act, key.at(0).below(16) > 0});
    }
    backend_.upload(replies, answers.data(), answers.size() * sizeof(UserReply));
  }

 private:
  Backend& backend_;
  SentenceBook& book_;
  bool repeatable_;
};

const Task& crowd() {
  static const Task task = [] {
    Task made = sample_task();
    const auto add = [&](const char* name, Mind mind, bool repeatable, const char* voice) {
      const auto make = [repeatable](Backend& backend, const Task& /*task*/, SentenceBook& book) {
        return std::make_unique<Babbler>(backend, book, repeatable);
      };
      made.add_model_user(cpu_backend(), name,
                          {.mind = mind, .signature = name, .description = "", .make = make}, voice);
    };
    add("acts", Mind::kActs, false, "quoting");
    add("sentences", Mind::kSentences, false, "");
    add("both", Mind::kActsAndSentences, true, "");
    return made;
  }();
  return task;
}

Cast cast() { return cast_of(crowd(), {"formal", "acts", "sentences", "both"}); }

struct Played {
  Words texts;
  std::vector<Score> scores;
  uint64_t answered = 0;
};

Played play(Backend& backend, uint32_t cache_entries, int dialogues) {
  Environment environment(backend, crowd(), sample_classifier(), cache_entries);
  const Evaluation evaluation = evaluate(environment, {Chooser::kRandom}, {cast(), dialogues, 5, true});
  Played played{{}, evaluation.scores, environment.answered()};
  for (size_t index = 0; index < evaluation.outcomes.size(); ++index)
    played.texts.push_back(transcribe(environment, evaluation, index).text());
  return played;
}

Regimen authors(const std::string& replay, uint32_t rounds) {
  const std::string learner = "algorithm = 'authors'\npenalty = 0\nreplay = '" + replay + "'";
  return {cast(), Learner::read(Settings::parse(learner, "learner")), 64 * rounds, rounds};
}

const std::vector<RunPlan> kPlans = {{7, {0.1F, 0.4F, 0.7F, 1}, 0.5F, 0, 0, false, 0.25F}};

TEST(ModelQueues, TheCacheSavesRequestsAndChangesNoDialogue) {
  const Played cached = play(cpu_backend(), 1 << 12, 300);
  const Played uncached = play(cpu_backend(), 0, 300);
  EXPECT_EQ(cached.texts, uncached.texts);
  EXPECT_LT(cached.answered + 300, uncached.answered);
  for (int user = 1; user < 4; ++user) {
    const Score& score = cached.scores[user];
    double total = score.success;
    for (const double share : score.failures) total += share;
    EXPECT_NEAR(total, 100, 1e-9);
    EXPECT_GT(score.success, 0);
    EXPECT_GT(score.failures[index_of(Ending::kUnparsable)], 0);
  }
  for (const std::string& text : cached.texts) {
    const bool blamed = text.find("the dialogue failed here") != std::string::npos;
    const bool answered = text.find("\nsystem ") != std::string::npos;
    ASSERT_EQ(blamed, answered && text.find(": failure") != std::string::npos) << text;
  }
}

TEST(ModelQueues, ReplayRebuildsWhatNetworksSaid) {
  const auto one_step = [](const std::string& replay, const std::vector<RunPlan>& plans = kPlans) {
    Environment environment(cpu_backend(), crowd(), sample_classifier());
    Population population(environment, authors(replay, 1), plans);
    population.train_round(64);
    return population.optimizer_states()[0];
  };
  const OptimizerState direct = one_step("none");
  const OptimizerState replayed = one_step("shared");
  EXPECT_NEAR(replayed.loss, direct.loss, 1e-5);
  EXPECT_NEAR(replayed.adam.gradient_norm, direct.adam.gradient_norm, 1e-5);
  std::vector<RunPlan> lenient = kPlans;
  lenient[0].hollow_reward = 1;
  EXPECT_GT(one_step("shared", lenient).loss, replayed.loss + 1e-3);
}

TEST(ModelQueues, OnlyAgendaUsersGiveTheShapedReward) {
  for (const char* replay : {"none", "shared"}) {
    const auto loss = [&](RunPlan plan, bool shaped) {
      plan.shaped_reward = shaped;
      Environment environment(cpu_backend(), crowd(), sample_classifier());
      Population population(environment, authors(replay, 1), {&plan, 1});
      population.train_round(64);
      return population.optimizer_states()[0].loss;
    };
    const RunPlan agenda{7, {1}, 0.5F};
    const RunPlan networks{7, {0, 0.3F, 0.6F, 1}, 0.5F};
    EXPECT_GT(loss(agenda, true), loss(agenda, false));
    EXPECT_EQ(loss(networks, true), loss(networks, false));
  }
}

TEST(ModelQueues, ReplayResumesWhereSentencesHaveOtherNumbers) {
  TensorFile saved;
  const auto finish = [](Population& population) {
    population.train_round(64);
    return population.weights_of(Population::Weights::kLatest, 0);
  };
  Environment first(cpu_backend(), crowd(), sample_classifier());
  Population whole(first, authors("shared", 3), kPlans);
  finish(whole);
  finish(whole);
  whole.save(saved);

  Environment second(cpu_backend(), crowd(), sample_classifier());
  second.book().add("something else entirely");
  Population resumed(second, authors("shared", 3), kPlans);
  resumed.restore(saved);
  EXPECT_EQ(finish(resumed), finish(whole));
}

TEST(ModelQueues, CudaPlaysAndReplaysAsTheCpuDoes) {
  SKIP_WITHOUT_CUDA();
  EXPECT_EQ(play(*cuda_backend(), 1 << 12, 40).texts, play(cpu_backend(), 0, 40).texts);
  const auto loss = [](Backend& backend) {
    Environment environment(backend, crowd(), sample_classifier(), 1 << 12);
    Population population(environment, authors("shared", 1), kPlans);
    population.train_round(64);
    return population.optimizer_states()[0].loss;
  };
  EXPECT_NEAR(loss(*cuda_backend()), loss(cpu_backend()), 1e-4);
}

}  // namespace
}  // namespace throng::testing

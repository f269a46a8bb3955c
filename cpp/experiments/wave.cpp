#include "experiments/wave.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

namespace throng {
namespace {

std::vector<Curriculum> curricula_for(const std::vector<RunSpec>& specs, int users) {
  std::vector<Curriculum> curricula;
  curricula.reserve(specs.size());
  for (const RunSpec& spec : specs) curricula.emplace_back(spec.strategy, spec.bandit, users);
  return curricula;
}

Regimen regimen_for(const Schedule& schedule, const Cast& cast, const std::vector<RunSpec>& specs) {
  Regimen regimen = schedule.regimen(cast);
  regimen.most_users = 1;
  for (const RunSpec& spec : specs)
    regimen.most_users = std::max(regimen.most_users, static_cast<int>(spec.strategy.users.size()));
  return regimen;
}

std::vector<Learner> learners_for(const Schedule& schedule, const std::vector<RunSpec>& specs) {
  std::vector<Learner> learners;
  learners.reserve(specs.size());
  for (const RunSpec& spec : specs) learners.push_back(spec.learner.value_or(schedule.learner));
  return learners;
}

}  // namespace

Schedule Schedule::read(const Settings& settings) {
  Schedule schedule;
  schedule.dialogues = settings.small_integer("dialogues", 20000, {1, 2000000000});
  schedule.learner = Learner::read(settings.section("learner"));
  const Settings test = settings.section("test");
  schedule.test_every = test.small_integer("every", 2000, {1, kMaxTestDialogues});
  schedule.test_dialogues = test.small_integer("dialogues", 200, {1, kMaxTestDialogues});
  const bool on_policy = schedule.learner.replay == ReplayMode::kOff;
  if (on_policy && schedule.learner.batch > schedule.test_every)
    test.reject("every", fmt::format("must be at least learner.batch, which is {}", schedule.learner.batch));
  return schedule;
}

int Schedule::rounds() const {
  return dialogues / test_every * ceil_div(test_every, learner.batch) +
         ceil_div(dialogues % test_every, learner.batch);
}

Regimen Schedule::regimen(const Cast& cast) const {
  return {cast, learner, static_cast<uint32_t>(dialogues), static_cast<uint32_t>(rounds())};
}

Wave::Wave(Environment& environment, const Cast& cast, const Schedule& schedule, std::vector<RunSpec> specs)
    : schedule_(schedule),
      users_(cast.size),
      specs_(std::move(specs)),
      curricula_(curricula_for(specs_, users_)),
      population_(environment, regimen_for(schedule, cast, specs_), plans(), learners_for(schedule, specs_)),
      training_turns_(specs_.size()) {}

RunPlan Wave::plan(int run) const {
  const RunSpec& spec = specs_[run];
  const Curriculum& curriculum = curricula_[run];
  const Learner& learner = spec.learner ? *spec.learner : schedule_.learner;
  RunPlan plan;
  plan.seed = spec.seed;
  plan.shaped_reward = spec.shaped_reward;
  plan.hollow_reward = learner.hollow_reward;
  plan.epsilon_since = static_cast<uint32_t>(curriculum.reset_at());
  plan.epsilon = plan.epsilon_since > 0 ? learner.epsilon_after_reset : learner.epsilon;
  plan.set_shares(curriculum.probabilities());
  if (!spec.tests_all_users) {
    plan.untested = ~0U;
    for (const int user : spec.strategy.users) plan.untested &= ~bit(user);
  }
  return plan;
}

std::vector<RunPlan> Wave::plans() const {
  std::vector<RunPlan> plans(specs_.size());
  for (int run = 0; run < size(); ++run) plans[run] = plan(run);
  return plans;
}

bool Wave::advance(const Observer& observe) {
  const int until_test = std::min(schedule_.test_every - dialogues_played() % schedule_.test_every,
                                  schedule_.dialogues - dialogues_played());
  const int count = std::min(schedule_.learner.batch, until_test);
  population_.train_round(count);
  if (count == until_test) test(observe);
  return count == until_test;
}

Curriculum::Verdict Wave::judge(const TestRecord& record) {
  const RunSpec& spec = specs_[record.run];
  require(
      record.optimizer.adam.refused == 0,
      "the gradient of {} with seed {} became NaN or infinite after {} updates; lower learner.learning_rate",
      spec.strategy.name, spec.seed, record.optimizer.adam.steps);
  std::vector<double> success(users_);
  std::vector<int64_t> played(users_);
  for (int user = 0; user < users_; ++user) {
    success[user] = Score::of(record.tested[user]).success / 100;
    played[user] = record.trained[user].dialogues;
  }
  const Curriculum::Verdict verdict = curricula_[record.run].observe(dialogues_played(), success, played);
  if (verdict.is_best) population_.keep(record.run);
  if (verdict.reset) population_.empty_replay(record.run);
  return verdict;
}

void Wave::test(const Observer& observe) {
  const std::vector<Tally> tested = population_.test(Population::Weights::kLatest, Stream::kTest,
                                                     dialogues_played(), schedule_.test_dialogues);
  const std::vector<Tally> trained = population_.take_training_tallies();
  const std::vector<OptimizerState> optimizers = population_.optimizer_states();
  for (int run = 0; run < size(); ++run) {
    const size_t first = static_cast<size_t>(run) * users_;
    TestRecord record{run,
                      std::span(tested).subspan(first, users_),
                      std::span(trained).subspan(first, users_),
                      optimizers[run],
                      {}};
    record.verdict = judge(record);
    if (observe) observe(record);
  }
  population_.set_plans(plans());

  double successes = 0;
  double dialogues = 0;
  for (size_t cell = 0; cell < tested.size(); ++cell) {
    successes += Score::of(tested[cell]).success * tested[cell].dialogues;
    dialogues += tested[cell].dialogues;
    training_turns_[cell / users_] += trained[cell].turns;
  }
  mean_success_ = successes / dialogues;
}

std::string Wave::note() const { return fmt::format("success {:.1f}%", mean_success_); }

int64_t Wave::training_turns(Range runs) const {
  const auto turns = std::span(training_turns_).subspan(runs.first, runs.count);
  return std::reduce(turns.begin(), turns.end());
}

void Wave::save(TensorFile& file, Range runs) const {
  Json state = {{"training_turns", training_turns(runs)}, {"curricula", Json::array()}};
  for (int run = 0; run < runs.count; ++run)
    state["curricula"].push_back(curricula_[runs.first + run].state());
  file.put_bytes("wave.json", state.dump());
  population_.save(file, runs);
}

void Wave::restore(const TensorFile& file, Range runs) {
  const Json state = parse_json(file.at("wave.json").bytes, file.origin());
  state.at("training_turns").get_to(training_turns_[runs.first]);  // Only their sum is ever read.
  for (int run = 0; run < runs.count; ++run)
    curricula_[runs.first + run].restore(state.at("curricula").at(run));
  population_.restore(file, runs);
  population_.set_plans(plans());
}

int wave_size(const Backend& backend, const Task& task, const Regimen& regimen, int least,
              const std::string& keys) {
  // Half of the memory is left for the networks, for tests, and for the copy made while saving.
  const size_t per_run = Population::bytes_per_run(task, regimen);
  const size_t budget = backend.free_memory() / 2;
  require(least * per_run <= budget,
          "the job is too big for memory: {} at once {} {} MB, and {} MB can be used; lower {}",
          least == 1 ? "one run" : fmt::format("{} runs", least), least == 1 ? "needs" : "need",
          least * per_run >> 20, budget >> 20, keys);
  // A CPU gains nothing from more runs than it has threads, and is faster while their weights stay in its
  // caches.
  const size_t useful = backend.device() == Device::kCuda ? kMaxRuns : 4 * backend.threads();
  return std::max(least, static_cast<int>(std::min(useful, budget / per_run)));
}

}  // namespace throng

#include "experiments/wave_forecast.hpp"

#include <algorithm>
#include <set>

#include "data/trained.hpp"
#include "rl/act_classifier.hpp"
#include "rl/capacities.hpp"
#include "users/kinds.hpp"

namespace throng {
namespace {

StageState state_of(const std::function<void()>& load) {
  return needs_no_training(load) ? StageState::kCached : StageState::kToDo;
}

}  // namespace

WaveForecaster::WaveForecaster(Backend& backend, const Task& task, const UserKinds& kinds, const Words& users,
                               const ClassifierSettings& classifier)
    : task_(task),
      device_(backend.device()),
      fixed_bytes_(classifier.cache_entries * (sizeof(uint64_t) + sizeof(uint8_t))) {
  task.require_users(users);
  models_.stages.push_back(
      {"act classifier", state_of([&] { act_classifier(backend, task, classifier.training); })});
  bool repeatable = false;
  for (const std::string& user : std::set(users.begin(), users.end())) {
    if (std::ranges::count(task.users_on_request, user) == 0) continue;
    ForecastStage& stage = models_.stages.emplace_back(ForecastStage{"user " + user, state_of([&] {
                                                                       Task with_user = task;
                                                                       kinds.add(backend, with_user, {user});
                                                                     })});
    const std::optional<NetworkMemory> memory = kinds.memory(backend, task, user);
    if (!memory) continue;
    ++networks_;
    if (memory->playing == 0) continue;
    stage.device_bytes = memory->training;
    fixed_bytes_ += memory->playing;
    repeatable = true;
  }
  if (repeatable && classifier.cache_entries > 0)
    fixed_bytes_ += reply_cache_entries(device_) * (sizeof(uint64_t) + sizeof(ReplyCache::Entry));
  episode_bytes_ = Environment::bytes_per_episode(task) + networks_ * ModelQueues::kBytesPerRequest;
}

Cast WaveForecaster::stand_ins(size_t users) {
  Cast cast;
  cast.size = static_cast<int>(users);
  return cast;
}

bool WaveForecaster::all_trained() const {
  return std::ranges::count(models_.stages, StageState::kToDo, &ForecastStage::state) == 0;
}

size_t WaveForecaster::environment_bytes(int64_t dialogues) const {
  return fixed_bytes_ + std::min<int64_t>(dialogues, most_test_episodes(device_)) * episode_bytes_;
}

ForecastStage WaveForecaster::wave(const Schedule& schedule, size_t users, int64_t runs,
                                   int64_t final_dialogues) const {
  Regimen regimen = schedule.regimen(stand_ins(users));
  const bool keeps_replies = networks_ > 0 && schedule.learner.replay != ReplayMode::kOff;
  const size_t replies = keeps_replies ? schedule.dialogues * sizeof(Replies) : 0;
  const size_t batch = schedule.learner.batch;
  const size_t population = runs * (Population::bytes_per_run(task_, regimen) + replies -
                                    batch * Environment::bytes_per_episode(task_));
  const int64_t tested =
      runs * std::max<int64_t>(final_dialogues, static_cast<int64_t>(users) * schedule.test_dialogues);
  const size_t environment =
      std::max(environment_bytes(tested), fixed_bytes_ + runs * batch * episode_bytes_);
  regimen.learner.batch = 0;  // What is left of a run is what is saved.
  return {"", StageState::kToDo, population + environment,
          runs * (Population::bytes_per_run(task_, regimen) + replies)};
}

}  // namespace throng

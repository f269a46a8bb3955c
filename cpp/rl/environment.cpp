#include "rl/environment.hpp"

#include <algorithm>
#include <utility>

#include "core/polling.hpp"
#include "rl/capacities.hpp"
#include "rl/ops.hpp"

namespace throng {

ClassifierShape act_classifier_shape(const Task& task) {
  return {.vocabulary = task.classifier_vocabulary.size(),
          .classes = kUserActs,
          .hidden = task.classifier_hidden};
}

Score Score::of(const Tally& tally) {
  const double dialogues = std::max(tally.dialogues, 1U);
  Score score{100.0 * tally.successes / dialogues, 100.0 * tally.strict_successes / dialogues,
              tally.turns / dialogues};
  for (int ending = 0; ending < kEndings; ++ending)
    score.failures[ending] = 100.0 * tally.failures[ending] / dialogues;
  return score;
}

void check_cast(const Words& users) {
  require(!users.empty() && users.size() <= kMaxUsers, "there must be 1 to {} users, not {}", kMaxUsers,
          users.size());
  for (const std::string& user : users)
    require(std::count(users.begin(), users.end(), user) == 1, "the user \"{}\" is named twice", user);
}

Cast cast_of(const Task& task, const Words& users) {
  check_cast(users);
  Cast cast;
  for (const std::string& user : users) cast.users[cast.size++] = task.user_index(user);
  return cast;
}

bool has_networks(const Task& task, const Cast& cast) {
  return std::any_of(cast.users, cast.users + cast.size,
                     [&](int user) { return task.tables.wordings[user].model != kNone; });
}

Environment::Environment(Backend& backend, const Task& task, const TensorFile& classifier,
                         uint32_t cache_entries)
    : backend_(backend),
      book_(backend, task),
      view_(book_.on_device(
          view_of(task.tables,
                  [&]<class T>(const char* /*name*/, const std::vector<T>& array) {
                    return reinterpret_cast<const T*>(
                        tables_.emplace_back(backend, std::as_bytes(std::span(array))).data());
                  }))),
      models_(backend, task, book_, cache_entries > 0),
      classifier_(backend, act_classifier_shape(task), classifier, kMaxTokens),
      keys_(backend, cache_entries),
      acts_(backend, cache_entries),
      queue_sizes_(backend, 1 + task.models.size()) {}

size_t Environment::bytes_per_episode(const Task& task) {
  return sizeof(Episode) + sizeof(Ticket) + (kMaxTokens + 3) * sizeof(int32_t) +
         task.models.size() * ModelQueues::kBytesPerRequest;
}

void Environment::reserve(size_t episodes) {
  models_.prepare(episodes);
  if (episodes <= tickets_.size()) return;
  queue_tokens_ = Buffer<int32_t>(backend_, episodes * kMaxTokens);
  queue_lengths_ = Buffer<int32_t>(backend_, episodes);
  queue_entries_ = Buffer<int32_t>(backend_, episodes);
  answers_ = Buffer<int32_t>(backend_, episodes);
  parked_ = Buffer<Episode>(backend_, episodes);
  tickets_ = Buffer<Ticket>(backend_, episodes);
}

void Environment::play(Rollout job) {
  const Phase phase(backend_, "roll-out");
  // A test may have any size. It is played in parts that are large enough to fill the device.
  const int lanes = most_test_episodes(backend_.device());
  const int part = job.per_user > 0 ? std::min(job.count, std::max(lanes / job.runs, 1)) : job.count;
  const int count = std::exchange(job.count, part);
  seat(job);
  for (int left = count; left > 0; left -= part, job.first += part) {
    job.count = std::min(left, part);
    settle(job, [&] { backend_.rl().play(job); });
  }
}

void Environment::seat(Rollout& job) {
  reserve(static_cast<size_t>(job.runs) * job.count);
  job.task = view_;
  job.cache = {{keys_.data(), static_cast<uint32_t>(keys_.size())},
               acts_.data(),
               queue_sizes_.data(),
               queue_tokens_.data(),
               queue_lengths_.data(),
               queue_entries_.data(),
               answers_.data()};
  job.reply_cache = models_.view(queue_sizes_.data() + 1);
  job.parked = parked_.data();
  job.tickets = tickets_.data();
}

void Environment::settle(Rollout& job, const std::function<void()>& pass) {
  try {
    job.resume = false;
    for (pass(); serve_queues(job); pass()) job.resume = true;
    Polling::poll();
  } catch (...) {
    // The caches hold claims on answers that will never come.
    queue_sizes_.zero();
    keys_.zero();
    acts_.zero();
    models_.forget();
    throw;
  }
}

bool Environment::serve_queues(Rollout& job) {
  // Every parked episode waits on some request, so empty queues mean that none is parked.
  std::vector<uint32_t> sizes = queue_sizes_.download();
  if (std::ranges::max(sizes) == 0) return false;
  Polling::poll();
  const auto utterances = static_cast<int>(std::exchange(sizes.front(), 0));
  if (utterances > 0) {
    const Phase phase(backend_, "classify");
    classifier_.classify({queue_tokens_.data(), queue_lengths_.data(), kMaxTokens, utterances},
                         answers_.data());
    if (keys_.size() > 0) backend_.rl().remember_acts(job.cache, utterances);
    classified_ += utterances;
  }
  job.served = models_.serve(std::span(sizes).subspan(1), utterances > 0);
  if (std::ranges::max(sizes) == 0) {
    queue_sizes_.zero();
  } else {
    queue_sizes_.upload(sizes);
  }
  return true;
}

}  // namespace throng

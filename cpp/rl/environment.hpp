#pragma once

#include <array>
#include <functional>
#include <vector>

#include "core/buffer.hpp"
#include "dialogue/task.hpp"
#include "nn/classifier.hpp"
#include "rl/model_queues.hpp"
#include "rl/rollout.hpp"

namespace throng {

ClassifierShape act_classifier_shape(const Task& task);

/// Scores of one policy against one user, with rates in percent.
struct Score {
  double success = 0;
  double strict_success = 0;
  double turns = 0;
  std::array<double, kEndings> failures{};  ///< By `Ending`.

  static Score of(const Tally& tally);
};

/// A task on a device, with its act classifier, its users' networks, and the caches of their answers.
class Environment {
 public:
  static constexpr uint32_t kDefaultCacheEntries = 1U << 20;

  /// `cache_entries` is a power of two, or zero to send everything through its network. `task` must outlive
  /// the environment.
  Environment(Backend& backend, const Task& task, const TensorFile& classifier,
              uint32_t cache_entries = kDefaultCacheEntries);

  /// Plays all of `job`'s episodes to their ends. This fills in its task, cache and parking fields.
  void play(Rollout job);

  /// For a caller that keeps episodes in play itself. Called between dialogues, it fills in the same fields,
  /// which hold until the next call of it or of `play`.
  void seat(Rollout& job);
  /// Calls `pass`, which submits `job`, and answers the requests of parked episodes until there are none.
  /// If that fails, the episodes in play are lost, and the environment can be used again.
  void settle(Rollout& job, const std::function<void()>& pass);

  [[nodiscard]] Backend& backend() const { return backend_; }
  [[nodiscard]] const TaskView& task() const { return view_; }
  [[nodiscard]] SentenceBook& book() { return book_; }
  [[nodiscard]] const SentenceBook& book() const { return book_; }
  /// Requests that have gone through a user's network.
  [[nodiscard]] uint64_t answered() const { return models_.answered(); }
  /// Utterances that have gone through the classifier.
  [[nodiscard]] uint64_t classified() const { return classified_; }

  /// Device memory for each episode in play at once.
  static size_t bytes_per_episode(const Task& task);

 private:
  void reserve(size_t episodes);
  /// False if they were all empty.
  bool serve_queues(Rollout& job);

  Backend& backend_;
  std::vector<Buffer<std::byte>> tables_;
  SentenceBook book_;
  TaskView view_;
  ModelQueues models_;
  Classifier classifier_;
  Buffer<uint64_t> keys_;
  Buffer<uint8_t> acts_;
  Buffer<uint32_t> queue_sizes_;  ///< The classifier's, then each model's.
  Buffer<int32_t> queue_tokens_;
  Buffer<int32_t> queue_lengths_;
  Buffer<int32_t> queue_entries_;
  Buffer<int32_t> answers_;
  Buffer<Episode> parked_;
  Buffer<Ticket> tickets_;
  uint64_t classified_ = 0;
};

/// The named users, each at most once.
Cast cast_of(const Task& task, const Words& users);
bool has_networks(const Task& task, const Cast& cast);

}  // namespace throng

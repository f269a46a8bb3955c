#pragma once

#include <memory>
#include <vector>

#include "core/buffer.hpp"
#include "dialogue/task.hpp"
#include "nn/classifier.hpp"
#include "rl/rollout.hpp"

namespace throng {

ClassifierShape act_classifier_shape(const Task& task);

/// Scores of one policy against one user, with rates in percent.
struct Score {
  double success = 0;
  double strict_success = 0;
  double turns = 0;

  static Score of(const Tally& tally);
};

/// A task on a device, with its act classifier and that classifier's cache.
class Environment {
 public:
  static constexpr uint32_t kDefaultCacheEntries = 1U << 20;

  /// `cache_entries` is a power of two, or zero to send every utterance through the classifier.
  Environment(Backend& backend, const Task& task, const TensorFile& classifier,
              uint32_t cache_entries = kDefaultCacheEntries);

  /// Plays all of `job`'s episodes to their ends. This fills in its task, cache and parking fields.
  void play(Rollout job);

  [[nodiscard]] Backend& backend() const { return backend_; }
  [[nodiscard]] const TaskView& task() const { return view_; }
  /// Utterances that have gone through the classifier.
  [[nodiscard]] uint64_t classified() const { return classified_; }

  /// Device memory for each episode in play at once.
  static constexpr size_t kBytesPerEpisode = sizeof(Episode) + (kMaxTokens + 4) * sizeof(int32_t);

 private:
  void reserve(size_t episodes);
  void play_to_the_end(Rollout job);

  Backend& backend_;
  std::vector<Buffer<std::byte>> tables_;
  TaskView view_;
  Classifier classifier_;
  Buffer<uint64_t> keys_;
  Buffer<uint8_t> acts_;
  Buffer<uint32_t> queue_size_;
  Buffer<int32_t> queue_tokens_;
  Buffer<int32_t> queue_lengths_;
  Buffer<int32_t> queue_entries_;
  Buffer<int32_t> answers_;
  Buffer<Episode> parked_;
  Buffer<int32_t> tickets_;
  uint64_t classified_ = 0;
};

/// The named users, each at most once.
Cast cast_of(const Task& task, const Words& users);

}  // namespace throng

#pragma once

#include <memory>
#include <span>
#include <vector>

#include "dialogue/sentence_book.hpp"
#include "rl/reply_cache.hpp"

namespace throng {

/// The host's side of a `ReplyCache`: the networks of a task's users, and the memory of their queues.
class ModelQueues {
 public:
  static constexpr size_t kBytesPerRequest = sizeof(UserRequest) + sizeof(int32_t) + sizeof(UserReply);

  ModelQueues(Backend& backend, const Task& task, SentenceBook& book, bool cached);

  /// Called between dialogues. It empties the cache if that has grown past its bounds.
  void prepare(size_t lanes);
  /// Empties the cache, between dialogues.
  void forget();
  /// `queue_sizes` is in device memory, with an element for each model.
  [[nodiscard]] ReplyCache view(uint32_t* queue_sizes) const;

  /// Answers queues of these sizes, sets the size of each to zero, and returns a bit for each. Repeatable
  /// networks are slow and gain from large batches, so they wait while anything else, `busy` too, can go on.
  uint32_t serve(std::span<uint32_t> sizes, bool busy);

  [[nodiscard]] size_t models() const { return models_.size(); }
  /// Requests that have gone through a network.
  [[nodiscard]] uint64_t answered() const { return answered_; }

 private:
  Backend& backend_;
  SentenceBook& book_;
  std::vector<std::unique_ptr<UserModel>> models_;
  uint32_t repeatable_ = 0;
  size_t lanes_ = 0;
  Buffer<uint64_t> keys_;
  Buffer<ReplyCache::Entry> entries_;
  Buffer<UserRequest> requests_;
  Buffer<int32_t> queue_entries_;
  Buffer<UserReply> answers_;
  size_t remembered_ = 0;
  uint64_t answered_ = 0;
};

}  // namespace throng

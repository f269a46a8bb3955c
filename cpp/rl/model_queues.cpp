#include "rl/model_queues.hpp"

#include <utility>

#include "rl/capacities.hpp"
#include "rl/ops.hpp"

namespace throng {
namespace {

constexpr size_t kMostModels = 32;
constexpr size_t kMostRememberedBytes = size_t{2} << 30;

}  // namespace

ModelQueues::ModelQueues(Backend& backend, const Task& task, SentenceBook& book, bool cached)
    : backend_(backend), book_(book) {
  require(task.models.size() <= kMostModels, "at most {} users with networks can be used at once",
          kMostModels);
  for (const UserModelFactory& make : task.models) {
    models_.push_back(make(backend, task, book));
    if (models_.back()->repeatable()) repeatable_ |= bit(static_cast<int>(models_.size()) - 1);
  }
  if (!cached || repeatable_ == 0) return;
  keys_ = Buffer<uint64_t>(backend, reply_cache_entries(backend.device()));
  entries_ = Buffer<ReplyCache::Entry>(backend, keys_.size());
}

void ModelQueues::prepare(size_t lanes) {
  if (models_.empty()) return;
  if (lanes > lanes_) {
    lanes_ = lanes;
    requests_ = Buffer<UserRequest>(backend_, models_.size() * lanes);
    queue_entries_ = Buffer<int32_t>(backend_, requests_.size());
    answers_ = Buffer<UserReply>(backend_, requests_.size());
    for (const auto& model : models_) model->reserve(lanes);
  }
  size_t bytes = 0;
  for (const auto& model : models_) bytes += model->remembered_bytes();
  if (remembered_ > keys_.size() / 4 * 3 || bytes > kMostRememberedBytes) forget();
}

void ModelQueues::forget() {
  keys_.zero();
  entries_.zero();
  remembered_ = 0;
  for (const auto& model : models_) model->forget();
}

ReplyCache ModelQueues::view(uint32_t* queue_sizes) const {
  return {{keys_.data(), static_cast<uint32_t>(keys_.size())},
          entries_.data(),
          repeatable_,
          lanes_,
          queue_sizes,
          requests_.data(),
          queue_entries_.data(),
          answers_.data()};
}

uint32_t ModelQueues::serve(std::span<uint32_t> sizes, bool busy) {
  uint32_t due = 0;
  for (size_t model = 0; model < sizes.size(); ++model)
    due |= sizes[model] > 0 ? bit(static_cast<int>(model)) : 0;
  if (busy || (due & ~repeatable_) != 0) due &= ~repeatable_;
  for (uint32_t left = due; left != 0; left &= left - 1) {
    const Phase phase(backend_, "user's network");
    const int model = lowest_bit(left);
    const auto count = static_cast<int>(std::exchange(sizes[model], 0));
    models_[model]->answer(requests_.data() + model * lanes_, count, answers_.data() + model * lanes_);
    answered_ += count;
    if (keys_.size() == 0 || !has_bit(repeatable_, model)) continue;
    backend_.rl().remember_replies(view(nullptr), model, count);
    remembered_ += count;
  }
  book_.publish();
  return due;
}

}  // namespace throng

#include "outside/frames.hpp"

#include <utility>

namespace throng::outside {
namespace {

/// Libraries that import an array without a copy ask for this much at most.
constexpr size_t kAlignment = 64;

/// Calls `place(array, offset)` for each array but the observations, and returns the bytes that they take.
template <class Place>
size_t lay_out(Frame& frame, Place place) {
  size_t offset = 0;
  const auto add = [&]<class T>(T*& array, size_t width) {
    place(array, offset);
    offset += round_up(frame.shape.environments * width * sizeof(T), kAlignment);
  };
  add(frame.masks, frame.shape.actions);
  add(frame.rewards, 1);
  add(frame.users, 1);
  for (bool** flags : {&frame.terminated, &frame.truncated, &frame.successes, &frame.strict_successes})
    add(*flags, 1);
  return offset;
}

}  // namespace

FramePool::FramePool(std::shared_ptr<Backend> backend, FrameShape shape)
    : backend_(std::move(backend)), shape_(shape) {
  Frame frame;
  frame.shape = shape;
  observations_.bytes = sizeof(float) * shape.environments * shape.observations;
  others_.bytes = lay_out(frame, [](const void* /*array*/, size_t /*offset*/) {});
}

std::shared_ptr<std::byte> FramePool::unshared(Blocks& blocks) const {
  // A loop holds the last step while it asks for the next, and a learner often the one before too.
  constexpr size_t kKept = 3;
  for (const auto& block : blocks.recent) {
    if (block.use_count() == 1) return block;
  }
  if (blocks.recent.size() == kKept) blocks.recent.erase(blocks.recent.begin());
  return blocks.recent.emplace_back(static_cast<std::byte*>(backend_->allocate(blocks.bytes)),
                                    [backend = backend_](std::byte* memory) { backend->release(memory); });
}

Frame FramePool::take() {
  Frame frame{{}, shape_, backend_->device(), unshared(observations_), unshared(others_)};
  frame.observations = reinterpret_cast<float*>(frame.observation_memory.get());
  lay_out(frame, [&]<class T>(T*& array, size_t offset) {
    array = reinterpret_cast<T*>(frame.other_memory.get() + offset);
  });
  return frame;
}

Frame FramePool::download(Backend& source, const Frame& frame) {
  Frame copy = take();
  source.download(copy.observation_memory.get(), frame.observation_memory.get(), observations_.bytes);
  source.download(copy.other_memory.get(), frame.other_memory.get(), others_.bytes);
  return copy;
}

}  // namespace throng::outside

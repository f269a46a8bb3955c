// The memory that steps hand to their caller.
#pragma once

#include <memory>
#include <vector>

#include "core/backend.hpp"
#include "outside/step.hpp"

namespace throng::outside {

struct FrameShape {
  int environments = 0;
  int observations = 0;  ///< For each environment, as is the next.
  int actions = 0;
};

/// The arrays of one step. They keep their contents for as long as anything shares their memory.
struct Frame : Outputs {
  FrameShape shape;
  Device device = Device::kCpu;
  /// Apart, so that a caller who keeps the rewards does not keep the observations.
  std::shared_ptr<std::byte> observation_memory;
  std::shared_ptr<std::byte> other_memory;
};

/// Gives out frames on a device, in memory that earlier ones have let go of where there is some.
class FramePool {
 public:
  FramePool(std::shared_ptr<Backend> backend, FrameShape shape);

  /// Its contents are arbitrary.
  Frame take();
  /// A frame of this pool with the contents of one that `source` gave out. This pool is on the host.
  Frame download(Backend& source, const Frame& frame);

 private:
  struct Blocks {
    size_t bytes = 0;
    std::vector<std::shared_ptr<std::byte>> recent = {};
  };

  std::shared_ptr<std::byte> unshared(Blocks& blocks) const;

  std::shared_ptr<Backend> backend_;
  FrameShape shape_;
  Blocks observations_;
  Blocks others_;
};

}  // namespace throng::outside

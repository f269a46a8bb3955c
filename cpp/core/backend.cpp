#include "core/backend.hpp"

#include "core/error.hpp"
#include "cpu/backend.hpp"
#ifdef THRONG_HAS_CUDA
#include "cuda/factory.hpp"
#endif

namespace throng {

std::unique_ptr<Backend> make_backend(Device device) {
  if (device == Device::kCpu) return cpu::make_backend();
#ifdef THRONG_HAS_CUDA
  const std::string obstacle = cuda::why_unavailable();
  if (obstacle.empty()) return cuda::make_backend();
#else
  const std::string obstacle = "this build has no CUDA backend";
#endif
  require(device == Device::kAuto, "cannot use the device cuda: {}", obstacle);
  return cpu::make_backend();
}

}  // namespace throng

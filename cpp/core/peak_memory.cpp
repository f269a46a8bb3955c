#include "core/peak_memory.hpp"

#include <sys/resource.h>

#include "core/error.hpp"
#ifdef THRONG_HAS_CUDA
#include "cuda/factory.hpp"
#endif

namespace throng {

size_t peak_memory([[maybe_unused]] const Backend& backend) {
#ifdef THRONG_HAS_CUDA
  if (backend.device() == Device::kCuda) return cuda::peak_memory(backend);
#endif
  rusage usage{};
  require(getrusage(RUSAGE_SELF, &usage) == 0, "cannot read the memory in use");
  return static_cast<size_t>(usage.ru_maxrss) * 1024;
}

}  // namespace throng

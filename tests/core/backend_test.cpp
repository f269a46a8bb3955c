#include "core/buffer.hpp"
#include "support/support.hpp"

namespace throng::testing {
namespace {

void check_memory_and_graphs(Backend& backend) {
  Buffer<int> from(backend, std::vector{1, 2, 3});
  Buffer<int> to(backend, 3);
  const Graph graph = backend.record([&] { backend.copy(to.data(), from.data(), to.bytes()); });
  EXPECT_EQ(to.download(), (std::vector{0, 0, 0}));
  from.upload(std::vector{9}, 1);
  graph();
  EXPECT_EQ(to.download(), (std::vector{1, 9, 3}));
  EXPECT_FAILS_WITH(to.download(2, 2), "outside a buffer");
  EXPECT_FAILS_WITH(Buffer<char>(backend, size_t{1} << 46), "MB are free");
}

TEST(Backend, CpuHoldsMemoryAndReplaysGraphs) { check_memory_and_graphs(cpu_backend()); }

TEST(Backend, CudaHoldsMemoryAndReplaysGraphs) {
  SKIP_WITHOUT_CUDA();
  check_memory_and_graphs(*cuda_backend());
}

}  // namespace
}  // namespace throng::testing

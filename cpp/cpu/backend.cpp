#include "cpu/backend.hpp"

#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <limits>

#include "core/error.hpp"
#include "core/portable.hpp"
#include "nn/decode/ops.hpp"
#include "nn/gru_ops.hpp"
#include "nn/ops.hpp"
#include "rl/ops.hpp"

namespace throng::cpu {
namespace {

/// The text after "KEY :" on the first line of a /proc file that starts with `key`.
std::string proc_field(const char* path, const std::string& key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return line.substr(std::min(line.find(':') + 2, line.size()));
  }
  return "";
}

/// The memory limit of the container or batch job; without one the file holds "max" or is absent.
size_t control_group_limit() {
  size_t limit = 0;
  std::ifstream file("/sys/fs/cgroup/memory.max");
  return file >> limit ? limit : std::numeric_limits<size_t>::max();
}

class CpuBackend final : public Backend {
 public:
  [[nodiscard]] Device device() const override { return Device::kCpu; }

  [[nodiscard]] std::string description() const override {
    const std::string model = proc_field("/proc/cpuinfo", "model name");
    return fmt::format("{}, {} thread{}", model.empty() ? "CPU" : model, threads(),
                       threads() == 1 ? "" : "s");
  }

  [[nodiscard]] int threads() const override { return omp_get_max_threads(); }

  [[nodiscard]] size_t free_memory() const override {
    return std::min<size_t>(std::stoull(proc_field("/proc/meminfo", "MemAvailable")) * 1024,
                            control_group_limit());
  }

  void* allocate(size_t bytes) override {
    constexpr size_t kAlignment = 256;
    constexpr size_t kWorthChecking = size_t{64} << 20;
    // Linux grants more than it has and kills the process on first use, so large requests are checked.
    const bool fits = bytes < kWorthChecking || bytes <= free_memory();
    void* memory = fits ? std::aligned_alloc(kAlignment, round_up(bytes + 1, kAlignment)) : nullptr;
    if (memory == nullptr)
      fail("out of memory: {} MB are needed and {} MB are free", bytes >> 20, free_memory() >> 20);
    return memory;
  }

  void release(void* memory) noexcept override { std::free(memory); }
  void upload(void* to, const void* from_host, size_t bytes) override { copy(to, from_host, bytes); }
  void download(void* to_host, const void* from, size_t bytes) override { copy(to_host, from, bytes); }
  void copy(void* to, const void* from, size_t bytes) override { std::memcpy(to, from, bytes); }
  void zero(void* memory, size_t bytes) override { std::memset(memory, 0, bytes); }
  void synchronize() override {}
  Graph record(std::function<void()> work) override { return work; }
  GruOps& gru() override { return *gru_; }
  DecodeOps& decode() override { return *decode_; }
  NnOps& nn() override { return *nn_; }
  RlOps& rl() override { return *rl_; }

 private:
  std::unique_ptr<GruOps> gru_ = make_gru_ops();
  std::unique_ptr<DecodeOps> decode_ = make_decode_ops();
  std::unique_ptr<NnOps> nn_ = make_nn_ops();
  std::unique_ptr<RlOps> rl_ = make_rl_ops();
};

}  // namespace

std::unique_ptr<Backend> make_backend() { return std::make_unique<CpuBackend>(); }

}  // namespace throng::cpu

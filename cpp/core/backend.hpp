#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

namespace throng {

class GruOps;     // nn/gru_ops.hpp
class DecodeOps;  // nn/decode/ops.hpp
class NnOps;      // nn/ops.hpp
class RlOps;      // rl/ops.hpp

enum class Device { kAuto, kCpu, kCuda };

/// A recorded sequence of operations; calling it submits them again on the same buffers.
using Graph = std::function<void()>;

/// Memory and operations on one device. Operations run in the order submitted, and may still be running
/// when their call returns. One host thread drives a backend.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] virtual Device device() const = 0;
  /// The hardware in words, such as "NVIDIA H100 80GB HBM3".
  [[nodiscard]] virtual std::string description() const = 0;
  /// The host threads that share an operation.
  [[nodiscard]] virtual int threads() const { return 1; }
  /// Bytes that can still be allocated.
  [[nodiscard]] virtual size_t free_memory() const = 0;

  /// Uninitialised memory aligned to 256 bytes. `Buffer` is its owner.
  virtual void* allocate(size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  /// The host memory may be reused as soon as the call returns.
  virtual void upload(void* to, const void* from_host, size_t bytes) = 0;
  /// Waits for all work submitted so far.
  virtual void download(void* to_host, const void* from, size_t bytes) = 0;
  virtual void copy(void* to, const void* from, size_t bytes) = 0;
  virtual void zero(void* memory, size_t bytes) = 0;
  virtual void synchronize() = 0;

  /// Records `work` without running it. It may not allocate, upload, download or synchronise; what it
  /// captures must outlive the graph, and values that change between replays must be in device memory.
  virtual Graph record(std::function<void()> work) = 0;

  /// Opens and closes a named range for profilers. `Phase` pairs them.
  virtual void begin_phase(const char* /*name*/) {}
  virtual void end_phase() {}

  virtual GruOps& gru() = 0;
  virtual DecodeOps& decode() = 0;
  virtual NnOps& nn() = 0;
  virtual RlOps& rl() = 0;
};

class Phase {
 public:
  Phase(Backend& backend, const char* name) : backend_(backend) { backend_.begin_phase(name); }
  Phase(const Phase&) = delete;
  Phase& operator=(const Phase&) = delete;
  ~Phase() { backend_.end_phase(); }

 private:
  Backend& backend_;
};

/// `kAuto` takes a GPU where there is one. `kCuda` without one is an error that gives the reason.
std::unique_ptr<Backend> make_backend(Device device);

inline const char* device_name(Device device) { return device == Device::kCuda ? "cuda" : "cpu"; }

}  // namespace throng

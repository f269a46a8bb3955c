#pragma once

#include <map>

#include "core/backend.hpp"

namespace throng {

/// Stands in for a backend, to learn how much memory some objects would take. Its memory is only counted, and
/// its copies, graphs and `nn` operations do nothing. Its other operations are the real backend's, which may
/// be asked about sizes but must never be run.
class Meter final : public Backend {
 public:
  explicit Meter(Backend& real) : real_(real) {}

  /// The most bytes that have been in use at once.
  [[nodiscard]] size_t peak() const { return peak_; }

  [[nodiscard]] Device device() const override { return real_.device(); }
  [[nodiscard]] std::string description() const override { return real_.description(); }
  [[nodiscard]] int threads() const override { return real_.threads(); }
  [[nodiscard]] size_t free_memory() const override;
  void* allocate(size_t bytes) override;
  void release(void* memory) noexcept override;
  void upload(void* /*to*/, const void* /*from_host*/, size_t /*bytes*/) override {}
  void download(void* to_host, const void* from, size_t bytes) override;
  void copy(void* /*to*/, const void* /*from*/, size_t /*bytes*/) override {}
  void zero(void* /*memory*/, size_t /*bytes*/) override {}
  void synchronize() override {}
  Graph record(std::function<void()> work) override;
  GruOps& gru() override { return real_.gru(); }
  DecodeOps& decode() override { return real_.decode(); }
  NnOps& nn() override;
  RlOps& rl() override { return real_.rl(); }

 private:
  Backend& real_;
  std::map<void*, size_t> blocks_;
  size_t addresses_used_ = 0;
  size_t in_use_ = 0;
  size_t peak_ = 0;
};

}  // namespace throng

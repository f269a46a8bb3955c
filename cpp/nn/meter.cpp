#include "nn/meter.hpp"

#include <algorithm>
#include <bit>

#include "core/error.hpp"
#include "nn/ops.hpp"

namespace throng {
namespace {

// NOLINTBEGIN(readability-named-parameter): none is read
class IdleOps final : public NnOps {
 public:
  void matmul(const Matmul&) override {}
  void assign(const Tensor&, const Tensor&, bool, const Dropout&) override {}
  void activate(Activation, const Tensor&, const Tensor&) override {}
  void activate_backward(Activation, const Tensor&, const Tensor&, const Tensor&, bool) override {}
  void add_column_sums(const Tensor&, const Tensor&) override {}
  void gather_rows(const Tensor&, const int32_t*, const Tensor&, bool) override {}
  void scatter_add_rows(const Tensor&, const int32_t*, const Tensor&) override {}
  void cross_entropy(const CrossEntropy&) override {}
  void add_weighted_sum(const float*, const float*, int64_t, float*) override {}
  void add_norm(const AddNorm&) override {}
  void add_norm_backward(const AddNorm&, const AddNormGradients&) override {}
  void attention(const Attention&) override {}
  void attention_backward(const Attention&, const AttentionGradients&) override {}
  void adam_step(const AdamStep&) override {}
};
// NOLINTEND(readability-named-parameter)

}  // namespace

size_t Meter::free_memory() const {
  const size_t free = real_.free_memory();
  return free - std::min(free, in_use_);
}

void* Meter::allocate(size_t bytes) {
  constexpr size_t kAlignment = 256;
  // No process has memory here, so that a stray access cannot pass unseen.
  constexpr size_t kUnmapped = size_t{1} << 62;
  void* memory = std::bit_cast<void*>(kUnmapped + addresses_used_);
  addresses_used_ += round_up(bytes + 1, kAlignment);
  blocks_[memory] = bytes;
  in_use_ += bytes;
  peak_ = std::max(peak_, in_use_);
  return memory;
}

void Meter::release(void* memory) noexcept { in_use_ -= blocks_.extract(memory).mapped(); }

void Meter::download(void* /*to_host*/, const void* /*from*/, size_t /*bytes*/) {
  fail("memory that is only counted cannot be read");
}

Graph Meter::record(std::function<void()> /*work*/) {
  return [] {};
}

NnOps& Meter::nn() {
  static IdleOps ops;
  return ops;
}

}  // namespace throng

// The operations of nn/attentive_ops.hpp, in fp32. A block takes one sentence through all its steps, so each
// pass is a single launch, and the weights stay in its multiprocessor's cache.
#include "kernels/attentive.hpp"

#include "cuda/check.hpp"
#include "kernels/block_reduce.cuh"
#include "nn/attentive_ops.hpp"

namespace throng::kernels {
namespace {

constexpr int kThreads = 512;

struct BlockTeam {
  template <class Body>
  __device__ void each(int count, const Body& body) const {
    for (int i = threadIdx.x; i < count; i += kThreads) body(i);
    __syncthreads();
  }

  template <class Term>
  __device__ float sum(int count, const Term& term) const {
    return reduce<SumOf>(count, term);
  }

  template <class Term>
  __device__ float max(int count, const Term& term) const {
    return reduce<MaxOf>(count, term);
  }

  template <class Term, class Done>
  __device__ void dots(int rows, int cols, const Term& term, const Done& done) const {
    sums<8>(rows, cols, term, done);
  }

  template <class Term>
  __device__ void add_columns(int rows, int cols, const Term& term, float* to) const {
    if (rows == 0) return;
    const auto turned = [&](int col, int row) { return term(row, col); };
    const auto add = [=](int col, float sum) { to[col] += sum; };
    if (cols * 8 <= kThreads) return sums<8>(cols, rows, turned, add);
    sums<2>(cols, rows, turned, add);
  }

 private:
  template <class Op, class Term>
  __device__ static float reduce(int count, const Term& term) {
    float value = Op::kIdentity;
    for (int i = threadIdx.x; i < count; i += kThreads) value = Op::join(value, term(i));
    return reduce_block<Op>(value);
  }

  /// `kLanes` lanes share each of `count` sums.
  template <int kLanes, class Term, class Done>
  __device__ static void sums(int count, int terms, const Term& term, const Done& done) {
    for (int first = 0; first < count; first += kThreads / kLanes) {
      const int index = first + threadIdx.x / kLanes;
      const int end = index < count ? terms : 0;
      float sum = 0.0F;
#pragma unroll 4
      for (int i = threadIdx.x % kLanes; i < end; i += kLanes) sum += term(index, i);
      sum = reduce_lanes<SumOf, kLanes>(sum);
      if (index < count && threadIdx.x % kLanes == 0) done(index, sum);
    }
    __syncthreads();
  }
};

__global__ void __launch_bounds__(kThreads)
    attentive_gru_by_sentence(const __grid_constant__ AttentivePass pass) {
  pass.forward(BlockTeam{}, blockIdx.x);
}

__global__ void __launch_bounds__(kThreads)
    attentive_gru_backward_by_sentence(const __grid_constant__ AttentivePass pass) {
  pass.backward(BlockTeam{}, blockIdx.x);
}

__global__ void __launch_bounds__(kThreads) copy_loss_by_sentence(const __grid_constant__ CopyLoss loss) {
  loss.run(BlockTeam{}, blockIdx.x);
}

}  // namespace

void attentive_gru(const AttentivePass& pass, cudaStream_t stream) {
  if (pass.sentences == 0) return;
  attentive_gru_by_sentence<<<pass.sentences, kThreads, 0, stream>>>(pass);
  THRONG_CHECK_LAUNCH();
}

void attentive_gru_backward(const AttentivePass& pass, cudaStream_t stream) {
  if (pass.sentences == 0) return;
  attentive_gru_backward_by_sentence<<<pass.sentences, kThreads, 0, stream>>>(pass);
  THRONG_CHECK_LAUNCH();
}

void copy_loss(const CopyLoss& loss, cudaStream_t stream) {
  if (loss.sentences == 0) return;
  copy_loss_by_sentence<<<loss.sentences, kThreads, 0, stream>>>(loss);
  THRONG_CHECK_LAUNCH();
}

}  // namespace throng::kernels

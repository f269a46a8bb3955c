// cuBLASLt is column-major, and a row-major matrix is its own transpose there, so the library is asked for
// out^T = op(b)^T op(a)^T: its A is our `b`, and its B is our `a`.
#include "cuda/matmul.hpp"

#include <cublasLt.h>

#include <array>
#include <map>

#include "core/error.hpp"
#include "cuda/check.hpp"

namespace throng::cuda {
namespace {

void check_blas(cublasStatus_t status, const char* what) {
  if (status != CUBLAS_STATUS_SUCCESS)
    fail("cuBLASLt failed with status {} in {}", static_cast<int>(status), what);
}

/// What an algorithm may assume about a pointer. No kernel needs more than 16 bytes.
uint32_t alignment_of(const Tensor& tensor) {
  const auto bits = reinterpret_cast<uintptr_t>(tensor.data) | 16U;
  return static_cast<uint32_t>(bits & (~bits + 1));
}

/// The library's descriptors of one product. They are plain structs, which need no clean-up.
struct Descriptors {
  cublasLtMatmulDescOpaque_t operation{};
  cublasLtMatrixLayoutOpaque_t a{};
  cublasLtMatrixLayoutOpaque_t b{};
  cublasLtMatrixLayoutOpaque_t out{};

  explicit Descriptors(const Matmul& product) {
    describe(a, product.a);
    describe(b, product.b);
    describe(out, product.out);
    check_blas(cublasLtMatmulDescInit(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F), "describing a product");
    set(CUBLASLT_MATMUL_DESC_TRANSA, product.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_TRANSB, product.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue(product));
    if (product.bias) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, product.bias.data);
    if (product.before_gelu) {
      set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, product.before_gelu.data);
      set(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, product.before_gelu.stride);
    }
  }

  static void describe(cublasLtMatrixLayoutOpaque_t& layout, const Tensor& tensor) {
    const cudaDataType type = tensor.dtype == DType::kF32 ? CUDA_R_32F : CUDA_R_16BF;
    check_blas(cublasLtMatrixLayoutInit(&layout, type, tensor.cols, tensor.rows, tensor.stride),
               "describing a matrix");
  }

  static cublasLtEpilogue_t epilogue(const Matmul& product) {
    if (product.before_gelu)
      return product.bias ? CUBLASLT_EPILOGUE_GELU_AUX_BIAS : CUBLASLT_EPILOGUE_GELU_AUX;
    if (product.gelu) return product.bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
    return product.bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
  }

  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) {
    check_blas(cublasLtMatmulDescSetAttribute(&operation, attribute, &value, sizeof value),
               "describing a product");
  }
};

/// All that the choice of algorithm depends on.
using Signature = std::array<int64_t, 18>;

Signature signature_of(const Matmul& p) {
  const auto number = [](auto value) { return static_cast<int64_t>(value); };
  return {p.out.rows,
          p.out.cols,
          p.depth(),
          p.a.stride,
          p.b.stride,
          p.out.stride,
          p.before_gelu.stride,
          p.pinned_rows,
          number(p.a.dtype),
          number(p.out.dtype),
          number(p.transpose_a),
          number(p.transpose_b),
          number(Descriptors::epilogue(p)),
          alignment_of(p.a),
          alignment_of(p.b),
          alignment_of(p.out),
          alignment_of(p.bias),
          alignment_of(p.before_gelu)};
}

}  // namespace

struct MatmulLibrary::State {
  cudaStream_t stream;
  std::span<std::byte> workspace;
  std::shared_ptr<cublasLtContext> handle;
  std::map<Signature, cublasLtMatmulAlgo_t> algorithms;

  [[nodiscard]] cublasLtMatmulAlgo_t choose(const Matmul& product) const {
    cublasLtMatmulPreferenceOpaque_t preference{};
    check_blas(cublasLtMatmulPreferenceInit(&preference), "choosing an algorithm");
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      check_blas(cublasLtMatmulPreferenceSetAttribute(&preference, attribute, &value, sizeof value),
                 "choosing an algorithm");
    };
    // A pinned algorithm may not split the depth, as the workspace for that grows with the rows. The others
    // may, but only with fp32 partial sums that are added in a fixed order.
    const uint32_t reductions =
        product.pinned_rows > 0 ? CUBLASLT_REDUCTION_SCHEME_NONE : CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, reductions);
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{workspace.size()});
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(product.b));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(product.a));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(product.out));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(product.out));
    Descriptors d(product);
    cublasLtMatmulHeuristicResult_t best{};
    int found = 0;
    check_blas(cublasLtMatmulAlgoGetHeuristic(handle.get(), &d.operation, &d.b, &d.a, &d.out, &d.out,
                                              &preference, 1, &best, &found),
               "choosing an algorithm");
    require(found > 0, "cuBLASLt has no algorithm for a {} product of {} by {} by {}",
            dtype_name(product.a.dtype), product.out.rows, product.depth(), product.out.cols);
    return best.algo;
  }

  const cublasLtMatmulAlgo_t& algorithm_for(Matmul product) {
    if (product.pinned_rows > 0) product.a.rows = product.out.rows = product.pinned_rows;
    const Signature signature = signature_of(product);
    const auto known = algorithms.find(signature);
    return (known != algorithms.end() ? known : algorithms.emplace(signature, choose(product)).first)->second;
  }
};

MatmulLibrary::MatmulLibrary(CudaBackend& backend, std::span<std::byte> workspace) {
  cublasLtHandle_t handle = nullptr;
  check_blas(cublasLtCreate(&handle), "starting");
  state_ = std::make_unique<State>(State{backend.stream(), workspace, {handle, cublasLtDestroy}, {}});
}

MatmulLibrary::~MatmulLibrary() = default;

void MatmulLibrary::multiply(const Matmul& product) {
  product.validate();
  const Tensor& out = product.out;
  if (out.size() == 0) return;
  if (product.depth() == 0) {
    for (int64_t row = 0; row < out.rows && !product.accumulate; ++row)
      THRONG_CUDA_CHECK(
          cudaMemsetAsync(out.address(row, 0), 0, out.cols * size_of(out.dtype), state_->stream));
    return;
  }
  Descriptors d(product);
  const float alpha = 1.0F;
  const float beta = product.accumulate ? 1.0F : 0.0F;
  check_blas(cublasLtMatmul(state_->handle.get(), &d.operation, &alpha, product.b.data, &d.b, product.a.data,
                            &d.a, &beta, out.data, &d.out, out.data, &d.out, &state_->algorithm_for(product),
                            state_->workspace.data(), state_->workspace.size(), state_->stream),
             "a product");
}

}  // namespace throng::cuda

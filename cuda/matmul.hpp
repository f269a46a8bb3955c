#pragma once

#include <memory>

#include "cuda/backend.hpp"
#include "nn/ops.hpp"

namespace throng::cuda {

/// Matrix products by cuBLASLt. Each shape's algorithm is chosen once, by the library's heuristic and not by
/// timing, so runs repeat exactly. Reach it through `backend.nn().matmul`.
class MatmulLibrary {
 public:
  /// `workspace` is device memory that a product may overwrite.
  MatmulLibrary(CudaBackend& backend, std::span<std::byte> workspace);
  MatmulLibrary(const MatmulLibrary&) = delete;
  MatmulLibrary& operator=(const MatmulLibrary&) = delete;
  ~MatmulLibrary();

  void multiply(const Matmul& product);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace throng::cuda

#pragma once

#include "nn/ops.hpp"

namespace throng::cpu {

/// The product alone, without bias or GELU, on the calling thread. Use it inside parallel loops.
void multiply_serially(const Matmul& product);

/// Splits the result among threads, in tiles that do not depend on their number.
void matmul(const Matmul& product);

}  // namespace throng::cpu

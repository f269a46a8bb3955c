#pragma once

#include "core/backend.hpp"

namespace throng {

/// The most bytes in use so far: on a GPU all that was taken since the backend was made, and on the CPU the
/// whole process's.
size_t peak_memory(const Backend& backend);

}  // namespace throng

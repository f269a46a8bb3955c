// All that host code sees of the CUDA backend. It includes no CUDA header.
#pragma once

#include <memory>
#include <string>

#include "core/backend.hpp"

namespace throng::cuda {

/// Why no GPU can be used, or an empty string if one can.
std::string why_unavailable();

std::unique_ptr<Backend> make_backend();

size_t peak_memory(const Backend& backend);

}  // namespace throng::cuda

#pragma once

#include "core/backend.hpp"

namespace throng::multidomain {

/// The dialogues that a network plays at once in a test. On a CPU a small wave stays in the cache, and is
/// often over well before the limit on turns.
inline int most_test_lanes(Device device) { return device == Device::kCuda ? 1 << 16 : 128; }

}  // namespace throng::multidomain

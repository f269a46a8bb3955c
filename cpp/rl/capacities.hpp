// The sizes that an `Environment` works with.
#pragma once

#include "core/backend.hpp"
#include "text/words.hpp"

namespace throng {

/// Fails unless there is room for these users in a cast, and each is named once.
void check_cast(const Words& users);

/// In play at once, over all runs.
inline int most_test_episodes(Device device) { return device == Device::kCuda ? 1 << 19 : 1 << 14; }

inline size_t reply_cache_entries(Device device) { return device == Device::kCuda ? 1 << 24 : 1 << 21; }

}  // namespace throng

#pragma once

#include <functional>

namespace throng {

/// Calls `load`, but abandons it and returns false as soon as it asks `cached_model` for one that is not
/// trained.
bool needs_no_training(const std::function<void()>& load);

}  // namespace throng

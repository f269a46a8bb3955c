#pragma once

#include <cstddef>
#include <exception>
#include <vector>

namespace throng {

/// Calls `work(i)` for each `i` below `count`, on all threads. Of the calls that throw, the first in that
/// order is the one that the caller hears of.
template <class Work>
void parallel_for(size_t count, const Work& work) {
  std::vector<std::exception_ptr> errors(count);
#pragma omp parallel for schedule(dynamic, 16)
  for (size_t i = 0; i < count; ++i) {
    try {
      work(i);
    } catch (...) {
      errors[i] = std::current_exception();
    }
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace throng

#pragma once

#include <functional>

#include "core/progress.hpp"

namespace throng {

/// While one exists, long loops on its thread call `check` about ten times a second. A program that handles
/// signals itself, as Python does, stops such a loop by throwing from `check`.
class Polling {
 public:
  explicit Polling(std::function<void()> check);
  Polling(const Polling&) = delete;
  Polling& operator=(const Polling&) = delete;
  ~Polling();

  /// For a place where an exception is safe. It is cheap enough to call at every step.
  static void poll();

 private:
  std::function<void()> check_;
  Polling* outer_;
  Stopwatch since_checked_;
};

}  // namespace throng

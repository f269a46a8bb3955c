#pragma once

#include "core/error.hpp"

namespace throng {

/// Thrown by an experiment that has saved its state after a request to stop.
class Interrupted : public Error {
 public:
  Interrupted() : Error("interrupted; add --resume to the same command to go on") {}
};

/// While one exists, the first Ctrl-C or SIGTERM sets a flag. The second goes to the handler that was there
/// before, and so usually ends the process.
class InterruptGuard {
 public:
  InterruptGuard();
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  ~InterruptGuard();

  [[nodiscard]] static bool requested();
};

}  // namespace throng

#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace throng {

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }
  void restart() { start_ = Clock::now(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// A bar with rate and time left on standard error. Where that is not a terminal, a line now and then.
class Progress {
 public:
  /// `done` is the work finished before this process began; it does not count towards the rate.
  Progress(std::string label, std::string unit, int64_t total, int64_t done = 0);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Cheap enough to call at every step.
  void update(int64_t done);
  /// Text to show after the bar from now on.
  void set_note(std::string note) { note_ = std::move(note); }

 private:
  void draw();

  std::string label_;
  std::string unit_;
  std::string note_;
  int64_t total_;
  int64_t first_;
  int64_t done_;
  bool terminal_;
  Stopwatch since_start_;
  Stopwatch since_drawn_;
};

}  // namespace throng

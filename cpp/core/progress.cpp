#include "core/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "core/polling.hpp"

namespace throng {
namespace {

std::string short_number(double value) {
  if (value >= 1e6) return fmt::format("{:.1f}M", value / 1e6);
  if (value >= 1e3) return fmt::format("{:.1f}k", value / 1e3);
  return fmt::format("{:.3g}", value);
}

std::string clock_time(double seconds) {
  const auto whole = static_cast<int64_t>(seconds);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

Progress::Progress(std::string label, std::string unit, int64_t total, int64_t done)
    : label_(std::move(label)),
      unit_(std::move(unit)),
      total_(std::max<int64_t>(total, 1)),
      first_(done),
      done_(done),
      terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (done_ > first_) draw();
  if (terminal_) std::fputc('\n', stderr);
}

void Progress::update(int64_t done) {
  done_ = done;
  Polling::poll();
  if (done_ > first_ && since_drawn_.seconds() >= (terminal_ ? 0.1 : 10.0)) draw();
}

void Progress::draw() {
  constexpr size_t kWidth = 16;
  const double share = std::min(1.0, static_cast<double>(done_) / static_cast<double>(total_));
  const double rate = static_cast<double>(done_ - first_) / since_start_.seconds();
  const std::string time = done_ >= total_ ? "in " + clock_time(since_start_.seconds())
                                           : clock_time(static_cast<double>(total_ - done_) / rate) + " left";
  const std::string line = fmt::format("{} [{:<{}}] {:3.0f}% {} {}/s, {}  {}", label_,
                                       std::string(static_cast<size_t>(share * kWidth), '='), kWidth,
                                       100 * share, short_number(rate), unit_, time, note_);
  // Wrapping is turned off while drawing, so that a narrow terminal keeps the bar on one line.
  std::fprintf(stderr, terminal_ ? "\r\033[?7l%s\033[K\033[?7h" : "%s\n", line.c_str());
  since_drawn_.restart();
}

}  // namespace throng

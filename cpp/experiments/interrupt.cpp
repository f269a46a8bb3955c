#include "experiments/interrupt.hpp"

#include <atomic>
#include <csignal>

namespace throng {
namespace {

std::atomic<bool> stop_requested = false;

void set_handlers(void (*handler)(int)) {
  std::signal(SIGINT, handler);
  std::signal(SIGTERM, handler);
}

void request_stop(int /*signal*/) {
  stop_requested = true;
  set_handlers(SIG_DFL);
}

}  // namespace

InterruptGuard::InterruptGuard() {
  stop_requested = false;
  set_handlers(request_stop);
}

InterruptGuard::~InterruptGuard() { set_handlers(SIG_DFL); }

bool InterruptGuard::requested() { return stop_requested; }

}  // namespace throng

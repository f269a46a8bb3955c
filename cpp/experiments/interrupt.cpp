#include "experiments/interrupt.hpp"

#include <atomic>
#include <csignal>
#include <mutex>

namespace throng {
namespace {

using Handler = struct sigaction;

std::atomic<bool> stop_requested = false;
// A program that embeds the engine has handlers of its own, and may run experiments on several threads.
std::mutex guards_mutex;
int guards = 0;
Handler outer_interrupt;
Handler outer_terminate;

void restore_handlers() {
  sigaction(SIGINT, &outer_interrupt, nullptr);
  sigaction(SIGTERM, &outer_terminate, nullptr);
}

void request_stop(int /*signal*/) {
  stop_requested = true;
  restore_handlers();
}

}  // namespace

InterruptGuard::InterruptGuard() {
  const std::scoped_lock lock(guards_mutex);
  if (guards++ > 0) return;
  stop_requested = false;
  sigaction(SIGINT, nullptr, &outer_interrupt);
  sigaction(SIGTERM, nullptr, &outer_terminate);
  std::signal(SIGINT, request_stop);
  std::signal(SIGTERM, request_stop);
}

InterruptGuard::~InterruptGuard() {
  const std::scoped_lock lock(guards_mutex);
  if (--guards == 0) restore_handlers();
}

bool InterruptGuard::requested() { return stop_requested; }

}  // namespace throng

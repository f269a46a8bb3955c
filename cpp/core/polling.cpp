#include "core/polling.hpp"

#include <utility>

namespace throng {
namespace {

thread_local Polling* innermost = nullptr;

}  // namespace

Polling::Polling(std::function<void()> check)
    : check_(std::move(check)), outer_(std::exchange(innermost, this)) {}

Polling::~Polling() { innermost = outer_; }

void Polling::poll() {
  if (innermost == nullptr || innermost->since_checked_.seconds() < 0.1) return;
  innermost->since_checked_.restart();
  innermost->check_();
}

}  // namespace throng

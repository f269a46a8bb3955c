#include "outside/vector_environment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/polling.hpp"
#include "rl/ops.hpp"

namespace throng::outside {
namespace {

/// Refuses a second caller: another thread, or a user that steps the environments it is a part of.
class Claim {
 public:
  explicit Claim(std::atomic<bool>& busy) : busy_(busy) {
    require(!busy.exchange(true), "the environments are in the middle of another call");
  }
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() { busy_ = false; }

 private:
  std::atomic<bool>& busy_;
};

FrameShape shape_of(const Spaces& spaces, const Batching& batching) {
  require(batching.environments >= 1 && batching.environments <= Batching::kMost,
          "there must be 1 to {} environments, not {}", Batching::kMost, batching.environments);
  return {batching.environments, spaces.observations, static_cast<int>(spaces.actions.size())};
}

}  // namespace

VectorEnvironment::VectorEnvironment(std::shared_ptr<Backend> backend, Spaces spaces, Batching batching)
    : backend_(std::move(backend)),
      spaces_(std::move(spaces)),
      batching_(batching),
      frames_(backend_, shape_of(spaces_, batching)),
      faults_(*backend_, 1),
      shares_(spaces_.users.size(), 1.0 / static_cast<double>(spaces_.users.size())) {
  if (batching.on_host && backend_->device() != Device::kCpu)
    host_frames_.emplace(make_backend(Device::kCpu), shape_of(spaces_, batching));
}

Frame VectorEnvironment::reset(uint64_t seed) {
  const Claim claim(busy_);
  faults_.zero();
  plan(seed_ = seed);
  return run({});
}

Frame VectorEnvironment::step(const Actions& actions) {
  const Claim claim(busy_);
  require(in_play_, "the environments need a reset before their first step, and after a step that failed");
  return run(on_device(actions));
}

void VectorEnvironment::set_shares(const std::vector<double>& shares) {
  const Claim claim(busy_);
  require(shares.size() == shares_.size(), "there are {} users, and {} shares", shares_.size(),
          shares.size());
  const double total = std::reduce(shares.begin(), shares.end());
  require(std::ranges::min(shares) >= 0 && total > 0 && std::isfinite(total),
          "the users' shares must be finite, not negative and not all zero: {}", fmt::join(shares, ", "));
  std::ranges::transform(shares, shares_.begin(), [&](double share) { return share / total; });
  plan(seed_);
}

ActionArray VectorEnvironment::on_device(const Actions& actions) {
  const int64_t width = spaces_.several_actions ? std::ssize(spaces_.actions) : 1;
  const std::array<int64_t, 2> extents = {batching_.environments, width};
  const auto wanted = std::span(extents).first(spaces_.several_actions ? 2 : 1);
  require(std::ranges::equal(actions.shape, wanted), "the actions must have the shape ({}), not ({})",
          fmt::join(wanted, ", "), fmt::join(actions.shape, ", "));
  if (actions.device == backend_->device()) return actions.array;
  require(actions.device == Device::kCpu, "the actions are on a GPU, and the environments on the CPU");
  const size_t bytes = batching_.environments * width * size_of(actions.array.element);
  if (uploaded_.size() < bytes) uploaded_ = Buffer<std::byte>(*backend_, bytes);
  uploaded_.upload({static_cast<const std::byte*>(actions.array.data), bytes});
  // Pinned memory is read after the call has returned.
  backend_->synchronize();
  return {uploaded_.data(), actions.array.element};
}

Frame VectorEnvironment::run(ActionArray actions) {
  in_play_ = false;
  Frame frame = frames_.take();
  // The caller's streams may still be writing the actions, or reading a frame that it has let go of.
  backend_->rl().wait_for_other_libraries();
  advance({actions, batching_.restart, static_cast<const Outputs&>(frame), faults_.data()});
  Faults faults;
  backend_->download(&faults, faults_.data(), sizeof(faults));
  require(faults.bad_action == 0,
          "environment {} was given an action that is not a whole number from 0 to {}", faults.bad_action - 1,
          spaces_.several_actions ? 1 : spaces_.actions.size() - 1);
  require(faults.mute_user == 0,
          "the user of environment {} has opened many dialogues in a row with no reply",
          faults.mute_user - 1);
  in_play_ = true;
  return host_frames_ ? host_frames_->download(*backend_, frame) : frame;
}

Batching Policy::batching(int64_t left) const {
  require(batch >= 1, "a policy's batch must be at least 1, not {}", batch);
  return {static_cast<int>(std::min<int64_t>(batch, left)), Restart::kNever, on_host};
}

void play_out(VectorEnvironment& environments, uint64_t seed, const Policy& policy,
              const std::function<void()>& stepped) {
  std::vector<uint8_t> ended(environments.batching().environments);
  const auto all_ended = [&](const Frame& frame) {
    if (frame.device == Device::kCpu) {
      std::copy_n(frame.terminated, ended.size(), ended.begin());
    } else {
      environments.backend().download(ended.data(), frame.terminated, ended.size());
    }
    return std::ranges::count(ended, 0) == 0;
  };
  for (Frame frame = environments.reset(seed); !all_ended(frame);) {
    frame = environments.step(policy.act(frame));
    if (stepped) stepped();
    Polling::poll();
  }
}

}  // namespace throng::outside

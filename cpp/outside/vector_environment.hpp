// Many dialogues that a caller's policy steps together, as in Gymnasium's vector environments.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "core/buffer.hpp"
#include "outside/frames.hpp"
#include "text/words.hpp"

namespace throng::outside {

/// A dense array that the caller owns, on the host or on the environment's device.
struct Actions {
  ActionArray array;
  std::vector<int64_t> shape;
  Device device = Device::kCpu;
  std::shared_ptr<const void> owner = {};
};

struct Batching {
  static constexpr int kMost = 1 << 22;

  int environments = 1;
  Restart restart = Restart::kNextStep;
  bool on_host = false;  ///< Frames are copied to the host from any other device.
};

struct Spaces {
  int observations = 0;
  float highest_observation = 0;
  Words actions;
  bool several_actions = false;  ///< A step takes a 0 or a 1 for each action, not the number of one.
  Words users;
};

class VectorEnvironment {
 public:
  VectorEnvironment(const VectorEnvironment&) = delete;
  VectorEnvironment& operator=(const VectorEnvironment&) = delete;
  virtual ~VectorEnvironment() = default;

  /// Both return once the frame is complete. After an error in the middle of a step, only `reset` goes on.
  Frame reset(uint64_t seed);
  Frame step(const Actions& actions);

  /// The chances of the users in dialogues that open from now on, in any proportion. They start out equal.
  void set_shares(const std::vector<double>& shares);
  [[nodiscard]] const std::vector<double>& shares() const { return shares_; }

  [[nodiscard]] const Spaces& spaces() const { return spaces_; }
  [[nodiscard]] const Batching& batching() const { return batching_; }
  [[nodiscard]] Backend& backend() const { return *backend_; }

 protected:
  VectorEnvironment(std::shared_ptr<Backend> backend, Spaces spaces, Batching batching);

  /// Takes in the seed and the shares, before a step that is the first to need them.
  virtual void plan(uint64_t seed) = 0;
  virtual void advance(const Step& step) = 0;

 private:
  [[nodiscard]] ActionArray on_device(const Actions& actions);
  Frame run(ActionArray actions);

  std::shared_ptr<Backend> backend_;
  Spaces spaces_;
  Batching batching_;
  FramePool frames_;
  std::optional<FramePool> host_frames_;
  Buffer<std::byte> uploaded_;
  Buffer<Faults> faults_;
  std::vector<double> shares_;
  uint64_t seed_ = 0;
  bool in_play_ = false;
  std::atomic<bool> busy_ = false;
};

/// A caller's policy, as it is tested.
struct Policy {
  /// The rows of dialogues that have ended are there too, and their actions are ignored.
  std::function<Actions(const Frame&)> act;
  int batch = 4096;  ///< The most dialogues in one call.
  bool on_host = false;

  /// For the next of `left` dialogues.
  [[nodiscard]] Batching batching(int64_t left) const;
};

/// Plays a dialogue in each of some environments that never restart. `stepped` is called after each step.
void play_out(VectorEnvironment& environments, uint64_t seed, const Policy& policy,
              const std::function<void()>& stepped = {});

}  // namespace throng::outside

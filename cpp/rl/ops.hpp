#pragma once

#include <cstdint>

namespace throng {

struct ActCache;
struct Replay;
struct ReplyCache;
struct Rollout;
struct Update;
namespace multidomain {
class Ops;  // multidomain/ops.hpp
}
namespace ubar {
class OnlineOps;  // ubar/online_ops.hpp
}
namespace rlhf {
class Ops;  // rlhf/ops.hpp
}
namespace outside {
struct MultiwozStep;
struct SearchStep;
}  // namespace outside

/// The operations of reinforcement learning, each over a whole population.
class RlOps {
 public:
  virtual ~RlOps() = default;

  /// Plays every episode until it ends or parks.
  virtual void play(const Rollout& rollout) = 0;
  /// Moves the classifier's first `count` answers into the cache.
  virtual void remember_acts(const ActCache& cache, int count) = 0;
  virtual void remember_replies(const ReplyCache& cache, int model, int count) = 0;

  virtual void file_episodes(const Replay& replay, uint32_t first, int count) = 0;
  virtual void rebuild_batch(const Replay& replay, int pass) = 0;

  /// Sets the batch's advantages, and writes `order` and `summaries`.
  virtual void assign_credit(const Update& update) = 0;
  /// Adds the gradient of the minibatch's mean loss to `gradients`, and writes `losses`.
  virtual void policy_gradient(const Update& update, int minibatch) = 0;
  /// Clips and applies the gradient, and zeroes it. A run with an empty minibatch takes no step.
  virtual void policy_step(const Update& update, int minibatch) = 0;

  /// A pass over environments that a caller steps. The first pass of a step zeroes the observations.
  virtual void step(const outside::SearchStep& job) = 0;
  virtual void step(const outside::MultiwozStep& job) = 0;
  /// Waits for all work on the device, that of other libraries included.
  virtual void wait_for_other_libraries() {}

  virtual multidomain::Ops& multidomain() = 0;
  virtual ubar::OnlineOps& online() = 0;
  virtual rlhf::Ops& rlhf() = 0;
};

}  // namespace throng

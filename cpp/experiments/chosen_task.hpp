// What a `TaskChoice` loads. The pointers keep alive all that their objects refer to.
#pragma once

#include "experiments/task_choice.hpp"
#include "outside/multiwoz.hpp"
#include "rl/environment.hpp"

namespace throng {

struct ChosenSearchTask {
  Words users;
  Cast cast;
  TensorFile classifier;
  std::shared_ptr<Environment> environment;

  /// `task` is the one that `choice` names. This trains any network that the cache folder lacks.
  ChosenSearchTask(const std::shared_ptr<Backend>& backend, Task task, const TaskChoice& choice);
};

/// With only its users filled in.
outside::MultiwozRules multiwoz_users(const TaskChoice& choice);
std::shared_ptr<const multidomain::Simulator> multiwoz_simulator(const std::shared_ptr<Backend>& backend,
                                                                 const Path& data);

}  // namespace throng

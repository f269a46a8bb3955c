// Search-and-book tasks with a caller's policy.
#pragma once

#include "outside/vector_environment.hpp"
#include "rl/evaluation.hpp"

namespace throng::outside {

/// `rewards` gives `shaped_reward` and `hollow_reward`. Nothing else may play in `environment` meanwhile.
std::unique_ptr<VectorEnvironment> search_environments(std::shared_ptr<Backend> backend,
                                                       std::shared_ptr<Environment> environment,
                                                       const Cast& cast, const RunPlan& rewards,
                                                       const Batching& batching);

/// Lets `evaluate` test a caller's policy, on the dialogues that any other policy gets with this seed.
TestedPolicy tested(std::shared_ptr<Backend> backend, std::shared_ptr<Environment> environment, Policy policy,
                    uint64_t seed);

}  // namespace throng::outside

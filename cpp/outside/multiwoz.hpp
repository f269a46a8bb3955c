// The multi-domain task with a caller's policy.
#pragma once

#include "multidomain/network.hpp"
#include "outside/vector_environment.hpp"

namespace throng::outside {

struct MultiwozRules {
  std::vector<multidomain::Temper> users;
  Words user_names;
  multidomain::GoalSource goals;
  multidomain::Encoding encoding = multidomain::Encoding::kCorrected;
  multidomain::Rewards rewards = {};
};

std::unique_ptr<VectorEnvironment> multiwoz_environments(
    std::shared_ptr<Backend> backend, std::shared_ptr<const multidomain::Simulator> simulator,
    const MultiwozRules& rules, const Batching& batching);

/// Plays a trial with a caller's policy, on the dialogues that any other policy gets.
multidomain::Verdicts play(const std::shared_ptr<Backend>& backend,
                           const std::shared_ptr<const multidomain::Simulator>& simulator,
                           const Policy& policy, multidomain::Encoding encoding,
                           const multidomain::Trial& trial, multidomain::ActionLog* log = nullptr);

}  // namespace throng::outside

// MUST's bandit for a caller that trains and tests by itself.
#pragma once

#include "rl/bandit.hpp"

namespace throng::outside {

class Bandit {
 public:
  /// `settings` are of the form KEY=VALUE, with the keys of a config's `[bandit]`.
  Bandit(const std::vector<std::string>& users, const std::string& strategy,
         const std::vector<std::string>& settings);

  /// Takes each user's success in a test, in percent, and its training dialogues since the last test.
  Curriculum::Verdict observe(std::vector<double> success, const std::vector<int64_t>& played);
  [[nodiscard]] const std::vector<double>& probabilities() const { return curriculum_.probabilities(); }

  /// As JSON. It can be restored to a bandit with the same users and strategy.
  [[nodiscard]] std::string state() const;
  void restore(const std::string& state);

 private:
  std::vector<std::string> users_;
  std::string strategy_;
  Curriculum curriculum_;
  int64_t dialogues_ = 0;
};

}  // namespace throng::outside

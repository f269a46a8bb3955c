// The stages that test models, and the results that they come to over all seeds.
#pragma once

#include <memory>

#include "data/settings.hpp"
#include "experiments/rlhf/systems.hpp"
#include "experiments/rlhf/workshop.hpp"

namespace throng::rlhf {

class Examination {
 public:
  /// Reads the `[test]` table. `users` are those that crowd systems train with; the first is the paper's.
  Examination(const Settings& test, const std::vector<std::string>& users);
  ~Examination();

  /// Checks whatever the tests will read. The workshop must outlive the stages.
  void prepare(Workshop& workshop);
  /// Adds a system's tests on the corpus and against the simulator. Their names are its name, a dot and more.
  void add_system(Plan& plan, int64_t seed, const SystemKind& system, const Stage& model);
  /// Adds the two rows of table 2 for a fold, from 1: M_0 and the fold's own model, on the fold's dialogues.
  void add_fold(Plan& plan, int64_t seed, int fold, const ubar::Dialogues& dialogues, const Stage& m0,
                const Stage& own);

  /// The figures, with their intervals and comparisons, of those stages that are finished. Their plans must
  /// still exist.
  [[nodiscard]] Json results() const;

 private:
  class Tests;
  std::unique_ptr<Tests> tests_;
};

}  // namespace throng::rlhf

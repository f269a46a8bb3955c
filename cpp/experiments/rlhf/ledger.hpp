// Gathers the tests of all seeds, and works out their figures and the differences that claims rest on.
#pragma once

#include "experiments/rlhf/records.hpp"
#include "experiments/rlhf/scores.hpp"

namespace throng::rlhf::exam {

class Ledger {
 public:
  /// `heading` has all but scores and gains.
  explicit Ledger(Scores heading) : heading_(std::move(heading)) {}

  /// All records of one test must be of the same dialogues or goals, in the same order.
  void add(const std::string& system, const std::string& test, int64_t seed, const Records& records);
  [[nodiscard]] Scores scores() const;

 private:
  /// By seed.
  using Figure = std::map<int64_t, Resampled>;
  struct Entry {
    Score score;  ///< Without figures.
    std::map<std::string, Figure> figures = {};
    std::vector<double> well_formed = {};
  };
  using Key = std::pair<std::string, std::string>;  ///< A system and a test.

  /// The system's mean success with these users, on the seeds that met them all.
  [[nodiscard]] Entry group(const std::string& system, const std::string& test, const Words& users) const;

  Scores heading_;
  std::map<Key, Entry> entries_;
};

}  // namespace throng::rlhf::exam

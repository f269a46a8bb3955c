// DAMD's belief spans, and its way of querying the cleaned databases with them.
#pragma once

#include "multiwoz/corpus.hpp"
#include "multiwoz/table.hpp"

namespace throng::multiwoz {

/// `[hotel] internet yes type guest house [train] day monday`. Empty domains are left out.
std::string belief_span(const State& state);
/// A value runs to the next slot word, so one that holds a slot word is cut short.
State parse_belief_span(std::string_view span);

enum class TrainTimes {
  kCorrect,   ///< Trains leave at or after `leave`, and arrive at or before `arrive`.
  kReversed,  ///< The other way round, as in DAMD and UBAR, whose published scores depend on it.
};

class DamdDatabase {
 public:
  DamdDatabase(const Databases& cleaned, TrainTimes times);

  /// Empty for a domain without venues. A known name overrides all else, and an unknown one is ignored.
  [[nodiscard]] Table::Rows rows(const std::string& domain, const Slots& constraints) const;
  [[nodiscard]] Venues venues(const std::string& domain, const Slots& constraints) const;
  /// From 0 for no rows to 3 for many, or -1 where the domain has no venues or no belief yet.
  [[nodiscard]] int match_class(const std::string& domain, const State& belief) const;

 private:
  Ordered<Table> tables_;
  TrainTimes times_;
};

}  // namespace throng::multiwoz

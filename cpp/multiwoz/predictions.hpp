// The files of the standardised evaluator (Nekvinda and Dušek, 2021). Each may be gzipped.
#pragma once

#include <optional>

#include "multiwoz/corpus.hpp"

namespace throng::multiwoz {

struct PredictedTurn {
  std::string response;
  std::optional<State> state = {};
  std::optional<Words> active_domains = {};

  bool operator==(const PredictedTurn&) const = default;
};

/// Something for each system turn, by dialogue id.
template <class T>
using ByTurn = Ordered<std::vector<T>>;
using Predictions = ByTurn<PredictedTurn>;

Predictions read_predictions(const Path& path);

ByTurn<std::string> read_references(const Path& path);
ByTurn<State> read_states(const Path& path);
/// The domains in which something has been booked by each turn.
ByTurn<Words> read_booked_domains(const Path& path);

}  // namespace throng::multiwoz

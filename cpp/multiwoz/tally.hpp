#pragma once

#include <array>

#include "multiwoz/bleu.hpp"

namespace throng::multiwoz {

/// The counts of some dialogues, from which every corpus score follows.
struct Tally {
  int dialogues = 0;
  int informed = 0;
  int succeeded = 0;
  BleuCounts bleu = {};

  Tally& operator+=(const Tally& other) {
    dialogues += other.dialogues;
    informed += other.informed;
    succeeded += other.succeeded;
    bleu += other.bleu;
    return *this;
  }

  /// Inform, success, BLEU by this formula, and the combined score.
  [[nodiscard]] std::array<double, 4> figures(double (BleuCounts::*formula)() const) const {
    const double inform = 100.0 * informed / dialogues;
    const double success = 100.0 * succeeded / dialogues;
    const double score = (bleu.*formula)();
    return {inform, success, score, (inform + success) / 2 + score};
  }
};

}  // namespace throng::multiwoz

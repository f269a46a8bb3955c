// Supplies the annotation that a copy of the corpus lacks: MultiWOZ 2.0 has no spans, and a partial copy may
// lack the slots of acts. What is annotated is never changed.
#pragma once

#include "multiwoz/corpus.hpp"

namespace throng::multiwoz {

struct RebuildCounts {
  int turns = 0;
  int turns_without_spans = 0;
  int turns_without_acts = 0;  ///< Their acts stay unknown.
  int acts_without_slots = 0;
  int spans = 0;       ///< Rebuilt.
  int references = 0;  ///< Among the rebuilt spans.
  int act_slots = 0;   ///< Rebuilt.
};

RebuildCounts rebuild_annotation(Corpus& corpus);

struct Agreement {
  int agreed = 0;
  int rebuilt = 0;
  int annotated = 0;

  /// In percent.
  [[nodiscard]] double precision() const { return 100.0 * agreed / std::max(rebuilt, 1); }
  [[nodiscard]] double recall() const { return 100.0 * agreed / std::max(annotated, 1); }
};

/// Two spans agree if they have the same slot and share a word. Each agrees with one other at most.
struct RebuildQuality {
  Agreement spans;
  Agreement references;
  Agreement act_slots;
};

enum class Hidden {
  kSpans,
  kSpansAndSlots,  ///< Also the slots and values of all acts.
};

/// Hides annotation of the turns that have spans, rebuilds it, and compares.
RebuildQuality measure_rebuilding(const Corpus& corpus, Hidden hidden);

}  // namespace throng::multiwoz

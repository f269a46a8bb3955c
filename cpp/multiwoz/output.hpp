// Results as text for a terminal and as JSON. Each names the corpus that it comes from.
#pragma once

#include "multiwoz/score.hpp"

namespace throng::multiwoz {

/// `failures` adds a line for each dialogue that failed.
std::string scores_text(const Scores& scores, const CorpusIdentity& corpus, bool failures);
std::string scores_json(const Scores& scores, const CorpusIdentity& corpus);

/// `quality` holds measurements of the rebuilding, by what was hidden; it may be empty.
std::string summary_text(const PreparedCorpus& corpus, const Ordered<RebuildQuality>& quality);
std::string summary_json(const PreparedCorpus& corpus, const Ordered<RebuildQuality>& quality);

/// Writes the summary, and each dialogue's turns under DAMD's names for their fields.
void write_prepared(const Path& path, const PreparedCorpus& corpus);

/// In the form that `read_predictions` and the standardised evaluator read.
void write_predictions(const Path& path, const Predictions& predictions);

}  // namespace throng::multiwoz

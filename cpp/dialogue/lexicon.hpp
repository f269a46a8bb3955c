#pragma once

#include "dialogue/task.hpp"

namespace throng {

/// Compiles what slot extraction looks for: a trie of the phrases that are values, and the cues of count
/// slots. Where two slots share a phrase, the earlier slot keeps it.
void add_lexicon(Task& task, const Settings& settings, Problems& problems);

}  // namespace throng

#pragma once

#include "dialogue/task.hpp"

namespace throng {

/// The state counts at most this many words: the most frequent.
constexpr int kMaxStateWords = 1984;

/// Reads the labelled sentences that `[classifier]` names or, without any, takes the users' own. The words of
/// the classifier and of the state follow from them. It runs after everything that adds tokens.
void add_examples(Task& task, const Settings& settings, Problems& problems);

/// Gives each token its word in the state and in the classifier. `add_examples` ends with this.
void link_tokens(Task& task);

}  // namespace throng

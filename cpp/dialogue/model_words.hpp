#pragma once

#include "dialogue/task.hpp"

namespace throng {

/// Adds what users with networks need beyond the task's own wording: a token for every word that the system
/// can tell apart, and values to invent for slots that a goal lacks.
void add_model_words(Task& task);

}  // namespace throng

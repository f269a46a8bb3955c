#pragma once

#include "users/corpus.hpp"

namespace throng {

/// The dialogues of `task.dialogues`. A goal has the slots that its user mentions.
UserCorpus own_corpus(const Task& task);

}  // namespace throng

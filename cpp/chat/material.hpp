// What a study takes from its task: goals in words, and simulated dialogues.
#pragma once

#include "chat/study.hpp"

namespace throng::chat {

/// Rounds with no items: one for each of the task's goals.
std::vector<Round> search_goals(const std::string& task, const Path& data);
std::vector<Round> multiwoz_goals(const Path& data);

/// Rounds in which each of the plan's users, in order, has talked to its system. `models` is a config that
/// describes the users' networks, or is empty.
std::vector<Round> search_dialogues(Backend& backend, const Plan& plan, int count, const Path& models,
                                    const Path& data);
std::vector<Round> multiwoz_dialogues(const Plan& plan, int count, const Path& data);

}  // namespace throng::chat

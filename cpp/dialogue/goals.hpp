#pragma once

#include "data/json.hpp"
#include "dialogue/task.hpp"

namespace throng {

struct Loading;

/// Fills the goal pool from a task's `[goals]`: a file, MultiWOZ's goals, or goals drawn from the database.
void add_goals(Task& task, const Settings& settings, Loading& loading);

/// A goal in the form of an entry of a goals file.
Json describe_goal(const Task& task, const Goal& goal);

/// The goals of the MultiWOZ dialogues that `[goals.multiwoz]` names, in the form of a goals file.
Json multiwoz_goals(const Schema& schema, const Settings& settings, const TaskPaths& paths);

}  // namespace throng

// Finds what is wrong with a task folder: what stops it from loading, and what would silently spoil results.
#pragma once

#include "dialogue/loading.hpp"

namespace throng {

struct TaskCheck {
  Problems problems;
  std::optional<Task> task;  ///< As `load_task` gives it.
  /// [user]: strict success in % of the rule system, were it to read every act rightly. Empty after an error.
  std::vector<double> ceilings;
};

TaskCheck check_task(const std::string& name, const Path& data);

/// Says every value, alone and in the users' sentences, and warns where the system hears something else.
void check_speech(const Task& task, Loading& loading);

}  // namespace throng

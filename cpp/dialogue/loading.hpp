#pragma once

#include <optional>

#include "data/problems.hpp"
#include "dialogue/task.hpp"

namespace throng {

constexpr size_t kMaxRows = 20000;
constexpr std::array<const char*, 4> kRoleNames = {"search", "name", "request", "booking"};

/// What loading a task finds beside the task: its problems, and where its goals and sentences were written.
struct Loading {
  struct Sentence {
    int32_t id;
    UserTurn turn;  ///< What it is meant to say.
    std::string origin;
  };

  Problems problems;
  std::string goals_origin = {};           ///< Empty where the goals are drawn from the rows.
  std::vector<int32_t> goal_entries = {};  ///< [goal]: its number in that file.
  std::vector<Sentence> sentences = {};
};

/// `Task::load`, with `loading.problems` deciding what an error does. Where it collects them, the task holds
/// the rows, goals and users that were sound, and is absent if its slots or values could not be read.
std::optional<Task> load_task(const std::string& name, const Path& data, Loading& loading);

}  // namespace throng

// Starts a task from a table.
#pragma once

#include "dialogue/schema.hpp"

namespace throng {

/// Columns by role. A role that is left empty is guessed.
struct DraftOptions {
  std::string name;
  Words search;
  Words request;
  Words booking;  ///< Not columns: "day", "time", or what a number counts.
};

struct Draft {
  std::vector<Slot> slots;
  std::vector<std::pair<std::string, std::string>> left_out;  ///< Each column that has no slot, and why.
  std::vector<Words> values;  ///< The words of each distinct value that users may say.
};

Draft draft_task(const Path& table, const DraftOptions& options);

/// Writes a copy of the table, task.toml, two users and train.toml. `folder` must be absent or empty.
void write_draft(const Draft& draft, const Path& table, const Path& folder);

}  // namespace throng

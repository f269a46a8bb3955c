#pragma once

#include "dialogue/extraction.hpp"
#include "dialogue/task.hpp"

namespace throng {

/// What slot extraction makes of a text.
struct Heard {
  Words words;  ///< With the placeholder of each value that was found.
  Mentions mentions;
  SlotSet request_cues = 0;
  size_t length = 0;  ///< Of the whole text, in words and marks.
};

/// Extracts from any text, as the system would. Its words join a copy of the task, which needs its lexicon.
class Listener {
 public:
  explicit Listener(Task task) : task_(std::move(task)) {}

  /// Values are looked for in the first `kMaxTokens` words and marks.
  Heard hear(const std::string& text);
  /// The text of a value among the mentions.
  [[nodiscard]] const std::string& value(ValueId id) const { return task_.values[id]; }

 private:
  Task task_;
};

}  // namespace throng

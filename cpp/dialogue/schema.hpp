// The slots of a task, as its task.toml describes them.
#pragma once

#include <string>
#include <vector>

#include "data/settings.hpp"
#include "dialogue/acts.hpp"
#include "text/words.hpp"

namespace throng {

/// Resolves the paths in a task's files: "data:x" lies in the data folder, anything else in the task's own.
struct TaskPaths {
  Path task;
  Path data;

  [[nodiscard]] Path resolve(const std::string& written) const;
};

enum class Role { kSearch, kName, kRequest, kBooking };
enum class Kind { kList, kCount, kTime };

struct Slot {
  std::string name;
  Role role = Role::kSearch;
  Kind kind = Kind::kList;
  int index = 0;            ///< Among value slots, or among request slots.
  std::string column;       ///< In the database.
  std::string spoken;       ///< How the system names it in a question.
  std::string placeholder;  ///< Stands for a value in the task's corpora.
  std::string mark;         ///< What extraction writes in place of a value.
  Words values;             ///< Beyond those in the database.
  Words never;              ///< Values left out of the lexicon.
  Words optional_words;     ///< A value is also recognised without the first of these that it holds.
  Words not_after;          ///< "i ask": the last word is no value when it follows the first.
  Words cues;
  Words invented;  ///< What a user with a network may say when its goal lacks this slot.

  [[nodiscard]] bool takes_value() const { return role != Role::kRequest; }
  [[nodiscard]] bool in_database() const { return role != Role::kBooking; }
};

class Schema {
 public:
  Schema() = default;
  Schema(const Settings& task, const TaskPaths& paths);

  /// In the order of the file.
  [[nodiscard]] const std::vector<Slot>& slots() const { return slots_; }
  [[nodiscard]] const Slot* find(const std::string& name) const;
  [[nodiscard]] int count(Role role) const;
  /// The value slots in `set`.
  [[nodiscard]] std::vector<const Slot*> value_slots(SlotSet set) const;
  /// The slots that `set` means in a turn with this act.
  [[nodiscard]] std::vector<const Slot*> slots_of(UserAct act, SlotSet set) const;
  /// Every set of slots that the act can carry, in the order of `choice_index`.
  [[nodiscard]] std::vector<SlotSet> slot_sets(UserAct act) const;

 private:
  std::vector<Slot> slots_;
};

/// The rows of a task's table, as text.
struct Database {
  /// [row][position in the schema]; a booking slot's cell is empty.
  std::vector<Words> rows;

  /// Reads a CSV file, or a JSON list of objects.
  static Database read(const Path& path, const Schema& schema);
};

}  // namespace throng

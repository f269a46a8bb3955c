// The slots of a task, as its task.toml describes them.
#pragma once

#include <string>
#include <vector>

#include "data/settings.hpp"
#include "dialogue/acts.hpp"
#include "text/words.hpp"

namespace throng {

class Problems;

/// Resolves the paths in a task's files: "data:x" lies in the data folder, anything else in the task's own.
struct TaskPaths {
  Path task;
  Path data;

  [[nodiscard]] Path resolve(const std::string& written) const;
};

enum class Role { kSearch, kName, kRequest, kBooking };
enum class Kind { kList, kCount, kTime, kYesNo };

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
  Words said;      ///< Patterns such as "{value} stars", for values that mean nothing alone.
  Words yes;       ///< How each value of a yes/no slot is said.
  Words no;

  /// The phrases that mean a value, which may be one of them itself. Users say the first. There are none
  /// for a value that is neither yes nor no where it must be.
  [[nodiscard]] Words sayings(const std::string& value) const;
  [[nodiscard]] bool takes_value() const { return role != Role::kRequest; }
  [[nodiscard]] bool in_database() const { return role != Role::kBooking; }
};

/// 1 for "yes", "true" and their like, 0 for their opposites, and -1 for anything else.
int truth_of(const std::string& value);

class Schema {
 public:
  Schema() = default;
  Schema(const Settings& task, const TaskPaths& paths, Problems& problems);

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
  std::string origin;
  Words places;  ///< [row]: such as "row 5" or "entry 4".

  /// Reads a table in CSV or JSON. Rows that cannot be used are reported and left out.
  static Database read(const Path& path, const Schema& schema, Problems& problems);
  /// The file and the row, for messages.
  [[nodiscard]] std::string where(size_t row) const { return origin + ", " + places[row]; }
};

}  // namespace throng

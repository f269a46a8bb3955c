#include "dialogue/goals.hpp"

#include <nlohmann/json.hpp>

#include "data/csv.hpp"
#include "dialogue/agenda.hpp"
#include "dialogue/loading.hpp"
#include "text/spelling.hpp"

namespace throng {
namespace {

constexpr int kMaxGoals = 1000000;

const Slot* slot_named(const Schema& schema, const std::string& name) {
  if (const Slot* exact = schema.find(name)) return exact;
  for (const Slot& slot : schema.slots()) {
    if (bare_spelling(slot.name) == bare_spelling(name)) return &slot;
  }
  return nullptr;
}

void read_values(Task& task, const Json& object, bool booking, ValueId* values, SlotSet& slots) {
  require(object.is_object(), "expected an object of slots and values, and found JSON's {}",
          object.type_name());
  for (const auto& [name, value] : object.items()) {
    const Slot* slot = slot_named(task.schema, name);
    require(slot != nullptr && slot->takes_value() && (slot->role == Role::kBooking) == booking,
            "\"{}\" is not a {} slot", name, booking ? "booking" : "search");
    require(value.is_string() || value.is_number() || (value.is_boolean() && slot->kind == Kind::kYesNo),
            "the value of \"{}\" must be text or a number", name);
    const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    const Words sayings = slot->sayings(text);
    require(!sayings.empty(), "\"{}\" must be yes or no, not \"{:.80}\"", name, text);
    const ValueId id = task.add_value(sayings.front());
    require(id > kDontCare && !split_at_spaces(text).empty() && (slot->said.empty() || text != "dontcare"),
            "\"{}\" has no value; leave out a slot that does not matter", name);
    require(task.tables.values[id].pieces.count <= kMaxTokens, "\"{}\" has more than {} words and marks",
            name, kMaxTokens);
    values[slot->index] = id;
    slots |= bit(slot->index);
  }
}

SlotSet read_requests(const Schema& schema, const Json& names) {
  require(names.is_array(), "requests must be a list");
  SlotSet requests = 0;
  for (const Json& name : names) {
    require(name.is_string(), "requests must be a list of slots' names");
    const Slot* slot = slot_named(schema, name.get<std::string>());
    require(slot != nullptr && slot->role == Role::kRequest, "{} is not a request slot", name.dump());
    requests |= bit(slot->index);
  }
  return requests;
}

void add_goal(Task& task, const Json& entry) {
  require(entry.is_object(), "expected an object");
  Goal goal;
  int copies = 1;
  for (const auto& [key, part] : entry.items()) {
    if (key == "constraints" || key == "booking") {
      read_values(task, part, key == "booking", goal.first, goal.first_slots);
    } else if (key == "second_choice" || key == "second_booking") {
      read_values(task, part, key == "second_booking", goal.second, goal.second_slots);
    } else if (key == "requests") {
      goal.requests = read_requests(task.schema, part);
    } else {
      require(key == "copies",
              "\"{}\" is not a part of a goal; the parts are constraints, second_choice, requests, booking, "
              "second_booking and copies",
              key);
      require(part.is_number() && part >= 1 && part <= 1000 && part == part.get<int>(),
              "copies must be a whole number from 1 to 1000, with no quotation marks");
      copies = part.get<int>();
    }
  }
  const SlotSet booking = goal.first_slots & ~kSearchSlots;
  require((goal.first_slots & kSearchSlots) != 0, "it needs at least one constraint");
  require((goal.requests != 0) != (booking != 0), "it needs either requests or a booking");
  require(booking == 0 || booking == task.tables.bookable(),
          "a booking needs a value for every booking slot");
  task.tables.goals.insert(task.tables.goals.end(), copies, goal);
}

void add_listed_goals(Task& task, const Json& entries, const std::string& origin, Loading& loading) {
  require(entries.is_array() && !entries.empty(), "{} must hold a list of goals", origin);
  loading.goals_origin = origin;
  for (size_t i = 0; i < entries.size(); ++i) {
    try {
      add_goal(task, entries[i]);
    } catch (const Error& error) {
      loading.problems.error("{}, goal {}: {}", origin, i + 1, error.what());
    }
    loading.goal_entries.resize(task.tables.goals.size(), static_cast<int32_t>(i + 1));
    require(task.tables.goals.size() <= kMaxGoals, "{}, goal {}: a task has at most {} goals", origin, i + 1,
            kMaxGoals);
  }
}

/// Makes the goal's first choice one that no row fits, if a few tries find one; the true value becomes its
/// second.
void add_false_start(const TaskTables& tables, Goal& goal, RandomKey key) {
  constexpr int kTries = 8;
  const TaskView view = host_view(tables);
  const SlotSet wanted = goal.first_slots & kSearchSlots;
  const int slot = nth_bit(wanted, key.at(0).below(count_bits(wanted)));
  const ValueId fitting = goal.first[slot];
  for (int attempt = 1; attempt <= kTries; ++attempt) {
    goal.first[slot] = tables.cells[key.at(attempt).below(tables.row_count) * kMaxSearchSlots + slot];
    int row = 0;
    while (row < tables.row_count && broken_by(view, {goal.first, wanted}, row) != 0) ++row;
    if (row < tables.row_count) continue;
    goal.second[slot] = fitting;
    goal.second_slots |= bit(slot);
    return;
  }
  goal.first[slot] = fitting;
}

void add_booking(Task& task, Goal& goal, RandomKey key) {
  const auto slots = task.schema.value_slots(task.tables.bookable());
  const Slot* flexible = slots[key.at(0).below(task.tables.booking_slots)];
  for (const Slot* slot : slots) {
    const auto options = static_cast<int>(slot->values.size());
    const int chosen = key.at(slot->index).below(options);
    goal.first[slot->index] = task.add_value(slot->sayings(slot->values[chosen]).front());
    goal.first_slots |= bit(slot->index);
    if (slot != flexible || options == 1 || key.at(1).uniform() < 0.5F) continue;
    goal.second[slot->index] = task.add_value(slot->sayings(slot->values[(chosen + 1) % options]).front());
    goal.second_slots |= bit(slot->index);
  }
}

Goal generate_goal(Task& task, RandomKey key) {
  constexpr float kByName = 0.1F;
  constexpr float kFalseStart = 0.25F;
  const TaskTables& tables = task.tables;
  const int row = key.at(0).below(tables.row_count);
  const bool by_name = key.at(1).uniform() < kByName;
  Goal goal;
  goal.first_slots = by_name ? bit(tables.name_slot()) : random_subset(tables.askable(), key.at(2));
  for (const Slot* slot : task.schema.value_slots(goal.first_slots)) {
    goal.first[slot->index] = tables.cells[row * kMaxSearchSlots + slot->index];
  }
  if (count_bits(goal.first_slots) > 1 && key.at(3).uniform() < kFalseStart)
    add_false_start(tables, goal, key.at(4));
  if (tables.booking_slots > 0 && key.at(5).uniform() < 0.5F) {
    add_booking(task, goal, key.at(6));
  } else {
    goal.requests = random_subset(bit(tables.request_slots) - 1, key.at(7));
  }
  return goal;
}

}  // namespace

void add_goals(Task& task, const Settings& settings, Loading& loading) {
  if (settings.has("file")) {
    const Path file = task.paths.resolve(settings.text("file"));
    add_listed_goals(task, parse_json(read_table_text(file), file.string()), file.string(), loading);
  } else if (settings.has("multiwoz")) {
    add_listed_goals(task, multiwoz_goals(task.schema, settings.section("multiwoz"), task.paths), "MultiWOZ",
                     loading);
  } else {
    const int count = settings.small_integer("generate", 1000, {1, kMaxGoals});
    const RandomKey key = RandomKey::from_seed(settings.integer("seed", 0, {0, INT64_MAX}));
    bool can_draw = task.tables.row_count > 0;
    for (const Slot* slot : task.schema.value_slots(task.tables.bookable())) {
      if (!slot->values.empty()) continue;
      loading.problems.error("{}: to generate goals, the booking slot \"{}\" needs `values`",
                             settings.origin().string(), slot->name);
      can_draw = false;
    }
    for (int i = 0; can_draw && i < count; ++i) task.tables.goals.push_back(generate_goal(task, key.at(i)));
  }
  task.tables.goal_count = static_cast<int>(task.tables.goals.size());
}

Json describe_goal(const Task& task, const Goal& goal) {
  Json entry = Json::object();
  for (const Slot* slot : task.schema.value_slots(goal.first_slots)) {
    entry[slot->in_database() ? "constraints" : "booking"][slot->name] = task.values[goal.first[slot->index]];
  }
  for (const Slot* slot : task.schema.value_slots(goal.second_slots)) {
    entry[slot->in_database() ? "second_choice" : "second_booking"][slot->name] =
        task.values[goal.second[slot->index]];
  }
  for (const Slot* slot : task.schema.slots_of(UserAct::kAskInfo, goal.requests))
    entry["requests"].push_back(slot->name);
  return entry;
}

}  // namespace throng

#include "multiwoz/goals.hpp"

#include "multiwoz/archive_files.hpp"

namespace throng::multiwoz {
namespace {

Slots text_members(Element object, std::string_view what) {
  Slots slots;
  for (const auto [slot, value] : as_object(object, what)) {
    if (value.is_string()) slots.emplace_back(slot, as_text(value, slot));
  }
  return slots;
}

/// One text stands for a list of one.
Words texts(Element list, std::string_view what) {
  if (list.is_string()) return {std::string(as_text(list, what))};
  Words result;
  for (const Element text : as_array(list, what)) result.emplace_back(as_text(text, what));
  return result;
}

WrittenDomain read_domain(simdjson::dom::object parts) {
  WrittenDomain domain;
  for (const auto [key, part] : parts) {
    if (key == "info") domain.info = text_members(part, key);
    if (key == "fail_info") domain.fail_info = text_members(part, key);
    if (key == "book") domain.book = text_members(part, key);
    if (key == "fail_book") domain.fail_book = text_members(part, key);
    if (key == "reqt") domain.requests = texts(part, key);
  }
  return domain;
}

}  // namespace

std::vector<WrittenGoal> read_goals(ArchiveFiles& archive) {
  std::vector<WrittenGoal> goals;
  const auto add = [&](std::string_view name, Element dialogue) {
    WrittenGoal& goal = goals.emplace_back();
    goal.id = dialogue_id(name);
    goal.split = archive.split_of(goal.id);
    for (const auto [key, value] : as_object(member(as_object(dialogue, "it"), "goal"), "the goal")) {
      if (key == "message") {
        goal.message = texts(value, key);
      } else if (key != "topic" && value.is_object() && as_object(value, key).size() > 0) {
        goal.domains.emplace_back(key, read_domain(as_object(value, key)));
      }
    }
  };
  for_each_dialogue(archive.parse("data.json"), archive.origin("data.json"), add);
  return goals;
}

}  // namespace throng::multiwoz

// Writes the files of a new task folder, as text that is meant to be edited.
#include <fmt/format.h>

#include <algorithm>

#include "dialogue/draft.hpp"
#include "dialogue/loading.hpp"
#include "dialogue/wording.hpp"

namespace throng {
namespace {

/// Frames for each section of a user's file.
struct Style {
  const char* name;
  const char* comment;
  bool names_slots;
  std::vector<std::pair<std::string, Words>> frames;
};

const std::vector<Style>& styles() {
  static const std::vector<Style> list = {
      {"formal",
       "Whole sentences that name each slot.",
       true,
       {{"indifference", {"the {slot} is not important.", "i do not mind about the {slot}."}},
        {"opening", {"i am looking for something: {slots}.", "please search for this: {slots}."}},
        {"inform_type", {"i would prefer {slots}.", "my choice is {slots}."}},
        {"inform_type_change", {"in that case, please try {slots} instead."}},
        {"ask_info", {"may i know the {slots}?", "please give me the {slots}."}},
        {"make_reservation", {"i would like to book it {slots}.", "please reserve it {slots}."}},
        {"make_reservation_change_time", {"then could the booking be {slots}?"}},
        {"anything_else", {"do you know of another?", "is there an alternative?"}},
        {"goodbye", {"thank you. goodbye."}}}},
      {"casual",
       "Few words, and little but the values.",
       false,
       {{"indifference", {"not fussed about the {slot}.", "whatever {slot} you like."}},
        {"opening", {"hey, got anything? {slots}", "hi there. {slots}, if you can"}},
        {"inform_type", {"{slots}", "hmm, {slots}"}},
        {"inform_type_change", {"ok, scrap that: {slots}", "pity. {slots} would do as well"}},
        {"ask_info", {"cool, got their {slots}?", "and the {slots}?"}},
        {"make_reservation", {"grab it, {slots}", "put us down {slots}"}},
        {"make_reservation_change_time", {"argh. would it work {slots}?", "switch it, {slots}"}},
        {"anything_else", {"what else you got?", "meh. show us more"}},
        {"goodbye", {"cheers!", "see you"}}}}};
  return list;
}

std::string toml(const std::string& text) {
  std::string out = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') out += '\\';
    const bool control = static_cast<unsigned char>(letter) < ' ' || letter == '\x7f';
    out += control ? fmt::format("\\u{:04x}", static_cast<int>(letter)) : std::string(1, letter);
  }
  return out + "\"";
}

std::string toml(Words texts) {
  for (std::string& text : texts) text = toml(text);
  return "[" + join(texts, ", ") + "]";
}

bool books(const Draft& draft) { return std::ranges::count(draft.slots, Role::kBooking, &Slot::role) > 0; }

std::string slot_section(const Slot& slot) {
  constexpr const char* kKinds[] = {"list", "count", "time", "yes_no"};
  std::string text =
      fmt::format("\n[[slots]]\nname = \"{}\"\nrole = \"{}\"\n", slot.name, kRoleNames[index_of(slot.role)]);
  const auto add = [&](bool wanted, const char* key, const auto& value) {
    if (wanted) text += fmt::format("{} = {}\n", key, toml(value));
  };
  add(slot.kind != Kind::kList, "kind", std::string(kKinds[index_of(slot.kind)]));
  add(slot.in_database() && slot.column != slot.name, "column", slot.column);
  add(slot.role != Role::kName, "spoken", slot.spoken);
  add(!slot.said.empty(), "said", slot.said);
  add(!slot.values.empty(), "values", slot.values);
  add(!slot.cues.empty(), "cues", slot.cues);
  return text;
}

std::string task_file(const Draft& draft, const Path& table, const std::string& database) {
  Words searched;
  Words requested;
  std::string slots;
  for (const Slot& slot : draft.slots) {
    const std::string field = fmt::format("{} {{{}}}", slot.spoken, slot.name);
    if (slot.role == Role::kSearch) searched.push_back(field);
    if (slot.role == Role::kRequest) requested.push_back(field);
    slots += slot_section(slot);
  }
  return fmt::format(
      R"(# Started by `throng task new`. Edit it and users/, and run `throng task check` on this folder.
format = 1
description = {}
database = {}

[goals]
generate = 1000

[classifier]
hidden = 32

[system]
ask_type = "Do you have a preference about the {{slots}}?"
present_result = {}
nomatch_result = "Nothing matches that."
no_other = "There is no other match."
provide_info = {}
{}goodbye = "Goodbye."
{})",
      toml("Made from " + table.filename().string()), toml(database),
      toml("I suggest {name}: " + join(searched, ", ") + "."),
      toml("For {name}: " + join(requested, "; ") + "."),
      books(draft) ? "ask_reservation_info = \"Please tell me {slots}.\"\n"
                     "booking_success = \"It is booked.\"\n"
                     "booking_fail = \"That booking is not possible.\"\n"
                   : "",
      slots);
}

/// The frames in which the system would hear no value or request; all of them, if that leaves none.
Words safe_frames(const Draft& draft, const std::string& section, const Words& frames) {
  Words safe;
  for (const std::string& frame : frames) {
    const std::string text = fill_fields(frame, {{"slots", "_"}, {"slot", "_"}});
    const Words words = Normalizer().tokens(text);
    const auto is_value = [&](const Words& value) { return !std::ranges::search(words, value).empty(); };
    const auto is_cued = [&](const Slot& slot) {
      return section == "ask_info" && slot.role == Role::kRequest &&
             text.find(slot.spoken) != std::string::npos;
    };
    if (std::ranges::none_of(draft.values, is_value) && std::ranges::none_of(draft.slots, is_cued))
      safe.push_back(frame);
  }
  return safe.empty() ? frames : safe;
}

std::string phrase_for(const Slot& slot, const Style& style) {
  if (slot.kind == Kind::kCount) return "for {value}" + slot.cues.front().substr(1);
  if (slot.kind == Kind::kTime) return "at {value}";
  if (slot.role == Role::kBooking) return "on {value}";
  if (!style.names_slots || slot.kind == Kind::kYesNo || !slot.said.empty()) return "{value}";
  return slot.role == Role::kName ? "called {value}" : slot.spoken + " {value}";
}

std::string user_file(const Draft& draft, const Style& style) {
  std::string text =
      fmt::format("# {} Each {{value}} is a slot's value.\nwording = \"templates\"\n", style.comment);
  for (const auto& [section, written] : style.frames) {
    const std::string frames = toml(safe_frames(draft, section, written));
    const bool booking = section.starts_with("make_reservation");
    if (section == "indifference") text += fmt::format("indifference = {}\n", frames);
    if (section == "indifference" || (booking && !books(draft))) continue;
    text += fmt::format("\n[{}]\nsay = {}\n", section, frames);
    if (section == "ask_info") text += "comma = \", \"\n";
    if (!booking && section != "opening" && !section.starts_with("inform")) continue;
    text += fmt::format("and = \"{}\"\n", booking ? " " : ", ");
    for (const Slot& slot : draft.slots) {
      if (slot.takes_value() && booking != slot.in_database())
        text += fmt::format("slots.{} = {}\n", slot.name, toml(phrase_for(slot, style)));
    }
  }
  return text;
}

std::string config_file(const Path& folder) {
  Words users;
  for (const Style& style : styles()) users.emplace_back(style.name);
  return fmt::format(
      R"(# PPO on this task, with MUST's bandit choosing the user. If the folder moves, change `task`.
experiment = "must"
task = {}
users = {}
strategies = ["adaptive"]
seeds = 4
dialogues = 20000

[test]
every = 1000
)",
      toml(std::filesystem::weakly_canonical(std::filesystem::absolute(folder)).string()), toml(users));
}

}  // namespace

void write_draft(const Draft& draft, const Path& table, const Path& folder) {
  std::error_code error;
  require(!folder.empty() && (!exists(symlink_status(folder, error)) ||
                              (is_directory(folder, error) && is_empty(folder, error))),
          "{} exists and is not an empty folder: choose another --out", folder.string());
  require(is_regular_file(table, error), "{} must be a file, so that it can be copied", table.string());
  const std::string extension = lower_case(table.extension().string());
  const std::string database = "database" + (extension.empty() ? ".csv" : extension);
  write_atomically(folder / database, read_bytes(table));
  for (const Style& style : styles())
    write_atomically(folder / "users" / (std::string(style.name) + ".toml"), user_file(draft, style));
  write_atomically(folder / "train.toml", config_file(folder));
  // Last, so that a folder that was cut short is not taken for a task.
  write_atomically(folder / "task.toml", task_file(draft, table, database));
}

}  // namespace throng

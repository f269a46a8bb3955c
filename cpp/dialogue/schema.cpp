#include "dialogue/schema.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "data/json.hpp"
#include "dialogue/loading.hpp"
#include "text/regex.hpp"
#include "text/spelling.hpp"

namespace throng {
namespace {

constexpr std::string_view kValueField = "{value}";

std::string identifier(const Settings& settings, const std::string& key,
                       const std::optional<std::string>& fallback) {
  static const Regex pattern(R"(^[a-z][a-z0-9_]*\z)");
  std::string value = settings.text(key, fallback);
  if (!pattern.contains_match(value))
    settings.reject(key, "must be a word of a-z, 0-9 and _, not \"" + value + "\"");
  return value;
}

Words values_from_file(const Settings& source, const TaskPaths& paths) {
  const Path file = paths.resolve(source.text("file"));
  const std::string pointer = source.text("pointer", "");
  const Json document = read_json(file);
  try {
    return document.at(Json::json_pointer(pointer)).get<Words>();
  } catch (const Json::exception&) {
    fail("{} has no list of texts at \"{}\"", file.string(), pointer);
  }
}

void read_sayings(Slot& slot, const Settings& settings) {
  const auto phrases = [&](const char* key, const Words& fallback) {
    Words written = settings.texts(key, fallback);
    if (written.empty()) settings.reject(key, "needs at least one phrase");
    return written;
  };
  if (slot.kind == Kind::kYesNo) {
    slot.yes = phrases("yes", {"with " + slot.spoken});
    slot.no = phrases("no", {"without " + slot.spoken, "no " + slot.spoken});
  } else if (slot.kind == Kind::kList && slot.takes_value() && settings.has("said")) {
    slot.said = phrases("said", {});
    for (const std::string& pattern : slot.said) {
      if (pattern.find(kValueField) == std::string::npos)
        settings.reject("said", "needs {value} in \"" + pattern + "\"");
    }
  }
}

Slot read_slot(const Settings& settings, const TaskPaths& paths) {
  Slot slot;
  slot.name = identifier(settings, "name", {});
  slot.role = static_cast<Role>(settings.choice("role", {kRoleNames.begin(), kRoleNames.end()}));
  if (slot.role == Role::kBooking)
    slot.kind = static_cast<Kind>(settings.choice("kind", {"list", "count", "time"}));
  if (slot.role == Role::kSearch && settings.choice("kind", {"list", "yes_no"}) == 1)
    slot.kind = Kind::kYesNo;
  if (slot.in_database()) slot.column = settings.text("column", slot.name);
  slot.spoken = settings.text("spoken", slot.name);
  slot.placeholder = identifier(settings, "placeholder", "value_" + slot.name);
  slot.mark = identifier(settings, "mark", slot.placeholder);
  slot.values = settings.texts("values", Words{});
  if (settings.has("values_from")) {
    for (const std::string& value : values_from_file(settings.section("values_from"), paths))
      slot.values.push_back(value);
  }
  if (settings.has("invented_from"))
    slot.invented = values_from_file(settings.section("invented_from"), paths);
  slot.never = settings.texts("never", Words{});
  slot.optional_words = settings.texts("optional_words", Words{});
  slot.not_after = settings.texts("not_after", Words{});
  if (slot.role == Role::kRequest) slot.cues = settings.texts("cues", Words{slot.spoken});
  if (slot.kind == Kind::kCount) slot.cues = settings.texts("cues");
  read_sayings(slot, settings);
  for (const std::string& value : slot.values) {
    if (slot.sayings(value).empty()) settings.reject("values", "must be yes or no, not \"" + value + "\"");
  }
  for (std::string& value : slot.invented) {
    const Words sayings = slot.sayings(value);
    if (sayings.empty()) settings.reject("invented_from", "must be yes or no, not \"" + value + "\"");
    value = sayings.front();
  }
  return slot;
}

/// "4" from "4 stars", " 4 " or "4.0", as spreadsheets and data frames write whole numbers.
std::string bare_value(const std::string& value, const Words& patterns) {
  static const Regex whole(R"(^(\d+)\.0+\z)");
  std::string bare = join(split_at_spaces(lower_case(value)));
  for (const std::string& written : patterns) {
    const std::string pattern = lower_case(written);
    const size_t before = pattern.find(kValueField);
    const std::string after = pattern.substr(before + kValueField.size());
    if (bare.size() > before + after.size() && bare.starts_with(pattern.substr(0, before)) &&
        bare.ends_with(after) && pattern != kValueField) {
      bare = bare.substr(before, bare.size() - before - after.size());
      break;
    }
  }
  return whole.replace_all(bare, "$1");
}

}  // namespace

int truth_of(const std::string& value) {
  static const Regex yes(R"(^\s*(yes|y|true|1(\.0+)?)\s*\z)");
  static const Regex no(R"(^\s*(no|n|false|0(\.0+)?)\s*\z)");
  const std::string lower = lower_case(value);
  return yes.contains_match(lower) ? 1 : no.contains_match(lower) ? 0 : -1;
}

Words Slot::sayings(const std::string& value) const {
  if (kind == Kind::kYesNo) {
    const int truth = truth_of(value);
    const auto among = [&](const Words& phrases) {
      return truth < 0 && std::ranges::count(phrases, plain_spelling(value), plain_spelling) > 0;
    };
    return truth == 1 || among(yes) ? yes : truth == 0 || among(no) ? no : Words{};
  }
  if (said.empty()) return {value};
  const std::string bare = bare_value(value, said);
  Words phrases = said;
  for (std::string& phrase : phrases) phrase.replace(phrase.find(kValueField), kValueField.size(), bare);
  return phrases;
}

Path TaskPaths::resolve(const std::string& written) const {
  constexpr std::string_view kPrefix = "data:";
  if (!written.starts_with(kPrefix)) return task / written;
  Path path = data / written.substr(kPrefix.size());
  require(std::filesystem::exists(path),
          "{} is missing: run `throng data fetch`, or name your data folder with --data", path.string());
  return path;
}

Schema::Schema(const Settings& task, const TaskPaths& paths, Problems& problems) {
  std::set<std::string> placeholders;
  bool sound = true;
  for (const Settings& settings : task.sections("slots")) {
    sound &= problems.attempt([&] {
      Slot slot = read_slot(settings, paths);
      if (find(slot.name) != nullptr) settings.reject("name", "is used twice: " + slot.name);
      if (!placeholders.insert(slot.placeholder).second)
        settings.reject("placeholder", "is used twice: " + slot.placeholder);
      slot.index = count(slot.role) + (slot.role == Role::kBooking ? kFirstBookingSlot : 0);
      slots_.push_back(std::move(slot));
      problems.check_keys(settings);
    });
  }
  // A slot that could not be read may be the one that seems to be lacking.
  const bool all_read = sound;
  const auto limit = [&](int found, int least, int most, const char* what) {
    if (found <= most && (found >= least || !all_read)) return;
    const std::string range = least == most ? "exactly one" : fmt::format("{} to {}", least, most);
    sound &= problems.attempt(
        [&] { task.reject("slots", fmt::format("must have {} {}, not {}", range, what, found)); });
  };
  limit(count(Role::kName), 1, 1, "with the role \"name\"");
  limit(count(Role::kSearch), 1, kMaxSearchSlots - 1, "search slots");
  limit(count(Role::kRequest), 1, kMaxRequestSlots, "request slots");
  limit(count(Role::kBooking), 0, kMaxBookingSlots, "booking slots");
  limit(static_cast<int>(std::ranges::count(slots_, Kind::kTime, &Slot::kind)), 0, 1, "of the kind \"time\"");
  for (Slot& slot : slots_) {
    if (slot.role == Role::kName) slot.index = count(Role::kSearch);
  }
  if (!sound) slots_.clear();
}

const Slot* Schema::find(const std::string& name) const {
  const auto found =
      std::find_if(slots_.begin(), slots_.end(), [&](const Slot& slot) { return slot.name == name; });
  return found == slots_.end() ? nullptr : &*found;
}

int Schema::count(Role role) const {
  return static_cast<int>(
      std::count_if(slots_.begin(), slots_.end(), [&](const Slot& slot) { return slot.role == role; }));
}

std::vector<const Slot*> Schema::value_slots(SlotSet set) const {
  return slots_of(UserAct::kInformType, set);
}

std::vector<const Slot*> Schema::slots_of(UserAct act, SlotSet set) const {
  std::vector<const Slot*> found;
  for (const Slot& slot : slots_) {
    if (slot.takes_value() == (act != UserAct::kAskInfo) && has_bit(set, slot.index)) found.push_back(&slot);
  }
  return found;
}

std::vector<SlotSet> Schema::slot_sets(UserAct act) const {
  const bool books = is_one_of(act, UserAct::kMakeReservation, UserAct::kChangeReservation);
  int slots = books ? count(Role::kBooking) : 0;
  if (is_one_of(act, UserAct::kInformType, UserAct::kInformTypeChange)) slots = count(Role::kSearch) + 1;
  if (act == UserAct::kAskInfo) slots = count(Role::kRequest);
  std::vector<SlotSet> sets;
  for (uint32_t set = 0; set < bit(slots); ++set) sets.push_back(books ? set << kFirstBookingSlot : set);
  return sets;
}

}  // namespace throng

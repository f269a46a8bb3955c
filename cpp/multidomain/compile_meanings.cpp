// What each value means in each slot: its form, what user and tracker take it for, and the rows that it
// finds.
#include <map>
#include <numeric>
#include <unordered_map>

#include "data/archive.hpp"
#include "multidomain/compiler.hpp"
#include "multidomain/names.hpp"
#include "multidomain/world.hpp"
#include "multiwoz/fuzzy.hpp"
#include "multiwoz/json_reader.hpp"

namespace throng::multidomain {
namespace {

using multiwoz::contains;
using multiwoz::is_one_of;
using multiwoz::lowered;
using multiwoz::small_number;

constexpr int kNearPercent = 60;

int time_of(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) return -1;
  const int hour = small_number(text.substr(0, colon));
  const int minute = small_number(text.substr(colon + 1));
  return hour < 0 || hour > 99 || minute < 0 || minute > 99 ? -1 : 100 * hour + minute;
}

ValueForm form_of(const std::string& text) {
  static const Regex clock(R"(^(([01]\d|2[0-4]):[0-5]\d)$)");
  static const Regex phone(R"(^\d{11}$)");
  static const Regex postcode(R"(^(cb\d{1,3}[a-z]{2,3}|pe296fl)$)");
  static const Regex train(R"(^tr\d{4}$)");
  const std::string lower = lowered(text);
  uint32_t fits = ~0U;
  const auto need = [&fits](uint32_t slots, bool holds) { fits &= holds ? ~0U : ~slots; };
  need(bit(kArea), is_one_of(lower, {"centre", "east", "south", "west", "north"}));
  need(bit(kDay),
       is_one_of(lower, {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}));
  need(slot_set(kLeave, kArrive), clock.contains_match(text));
  need(bit(kDuration), contains(text, "minute"));
  need(bit(kTicket), contains(text, "pound"));
  need(slot_set(kInternet, kParking), is_one_of(text, {"yes", "no", "none"}));
  need(bit(kStars), text.size() == 1 && multiwoz::is_digit(text[0]));
  need(bit(kPhone), phone.contains_match(text));
  need(bit(kPrice), is_one_of(lower, {"cheap", "moderate", "expensive", "free"}));
  need(bit(kPostcode), postcode.contains_match(text));
  need(bit(kTrainId), train.contains_match(lower));
  return {fits, static_cast<int16_t>(time_of(text)),
          static_cast<int16_t>(text.size() < 5 ? small_number(text) : -1)};
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  multiwoz::substitute(text, from, to);
  return text;
}

std::string closed_up(const std::string& text) { return replaced(replaced(text, " 's", "'s"), " - ", "-"); }

bool overlaps(std::string_view a, std::string_view b) { return contains(a, b) || contains(b, a); }

/// What the user takes a value for, given the sorted values that it knows for the slot.
std::string snap_heard(const std::string& value, const Words& known) {
  const std::string lower = lowered(value);
  if (multiwoz::has_word(known, value) || multiwoz::has_word(known, lower)) return value;
  for (const std::string& form : {value, lower, closed_up(lower)}) {
    for (const std::string& entry : known) {
      if (overlaps(multiwoz::single_spaced(form), entry) || overlaps(replaced(form, " ", ""), entry))
        return entry;
    }
  }
  return value;
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j)
      diagonal = std::exchange(
          row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)}));
  }
  return row.back();
}

/// What the tracker takes a value for.
std::string snap_tracked(const std::string& value, const Words& known) {
  std::string lower = lowered(value);
  const std::string respelt =
      contains(lower, "center") ? replaced(lower, "center", "centre") : replaced(lower, "centre", "center");
  for (const std::string& form : {lower, closed_up(lower), respelt, "the " + lower}) {
    if (multiwoz::has_word(known, form)) return form;
    for (const std::string& entry : known) {
      if (overlaps(form, entry)) return entry;
    }
    if (form.size() < 10) continue;
    for (const std::string& entry : known) {
      if (edit_distance(form, entry) <= (form.size() >= 15 ? 3 : 2)) return entry;
    }
  }
  return lower;
}

using ValueLists = std::map<std::pair<Domain, Slot>, Words>;

ValueLists read_value_lists(const Path& path) {
  const multiwoz::JsonDocument document(read_unpacked_text(path), path.string());
  ValueLists lists;
  for (const auto [name, slots] : multiwoz::as_object(document.root(), path.string())) {
    const auto domain = find_domain(name);
    for (const auto [key, entries] : multiwoz::as_object(slots, path.string())) {
      const auto slot = domain ? find_field(*domain, key) : std::nullopt;
      if (!slot) continue;
      for (const multiwoz::Element entry : multiwoz::as_array(entries, path.string()))
        lists[{*domain, *slot}].emplace_back(multiwoz::as_text(entry, path.string()));
    }
  }
  return lists;
}

/// Fuzzy matching. The answer for short texts depends only on which of their letters are equal, so the six
/// million pairs of train ids come to a few thousand cases.
class NearMatcher {
 public:
  bool operator()(std::string_view a, std::string_view b) {
    if (a.size() + b.size() > 14) return multiwoz::nearly_within(a, b, kNearPercent);
    uint8_t first_seen[256] = {};
    uint64_t pattern = a.size();
    uint8_t position = 0;
    for (const std::string_view text : {a, b}) {
      for (const unsigned char letter : text) {
        ++position;
        if (first_seen[letter] == 0) first_seen[letter] = position;
        pattern = pattern << 4 | first_seen[letter];
      }
    }
    const auto [entry, is_new] = answers_.try_emplace(pattern << 4 | position);
    if (is_new) entry->second = multiwoz::nearly_within(a, b, kNearPercent);
    return entry->second;
  }

 private:
  std::unordered_map<uint64_t, bool> answers_;
};

class MeaningCompiler {
 public:
  explicit MeaningCompiler(Compilation& compilation)
      : compilation_(compilation),
        tables_(compilation.tables),
        heard_(read_value_lists(convlab_file(compilation.data_folder, "value_set.json"))),
        tracked_(read_value_lists(convlab_file(compilation.data_folder, "value_dict.json"))) {
    for (auto& [column, entries] : heard_) std::ranges::sort(entries);
  }

  void compile() {
    int columns = 1;
    for_each_column([&](Domain domain, Slot slot) {
      tables_.schemas[domain].columns[slot] = columns++;
      snap_values(domain, slot);
    });
    for (int value = 0; value < kValues; ++value) tables_.forms[value] = form_of(text(value));
    for (const std::string& value : compilation_.values.texts())
      plain_.push_back(lowered(multiwoz::trimmed(value)));
    tables_.sets.add({});
    for (int domain = 0; domain < kRealDomains; ++domain)
      tables_.schemas[domain].all_rows =
          rows_where(static_cast<Domain>(domain), kNoSlot, [](Value) { return true; });
    for_each_column([&](Domain domain, Slot slot) { find_rows(domain, slot); });
  }

 private:
  template <class Visit>
  void for_each_column(Visit visit) {
    for (int domain = 0; domain < kRealDomains; ++domain) {
      const Schema& schema = tables_.schemas[domain];
      for (uint32_t slots = schema.search | schema.requestable; slots != 0; slots &= slots - 1)
        visit(static_cast<Domain>(domain), static_cast<Slot>(lowest_bit(slots)));
    }
  }

  [[nodiscard]] std::string text(Value value) const { return text_of(compilation_.values, value); }
  Meaning* column(Domain domain, Slot slot) {
    return tables_.meanings[tables_.schemas[domain].columns[slot]];
  }

  void snap_values(Domain domain, Slot slot) {
    std::set<Value>& seen = compilation_.seen[domain][slot];
    for (Value value = kAsk; value < kFixedValues; ++value) seen.insert(value);
    Meaning* meanings = column(domain, slot);
    if (has_bit(tables_.schemas[domain].search, slot)) {
      for (const Value value : std::set(seen)) {
        if (value == kDontCare) continue;
        meanings[value].tracked =
            compilation_.add(domain, slot, snap_tracked(text(value), tracked_[{domain, slot}]));
      }
    }
    for (const Value value : std::set(seen))
      meanings[value].heard = compilation_.add(domain, slot, snap_heard(text(value), heard_[{domain, slot}]));
    if (slot == kParking || slot == kInternet) meanings[kNoValue].heard = kYes;
  }

  /// The set of the rows whose field `passes`, with those whose field is missing or `?`.
  template <class Passes>
  uint16_t rows_where(Domain domain, Slot slot, Passes passes) {
    const int rows = tables_.schemas[domain].rows.count;
    std::vector<uint64_t> words(ceil_div(rows, 64));
    Value last = kEmpty;
    bool kept = true;
    for (int row = 0; row < rows; ++row) {
      const Value field = tables_.field(domain, row, slot);
      if (field != std::exchange(last, field)) kept = field == kEmpty || field == kAsk || passes(field);
      if (kept) words[row / 64] |= uint64_t{1} << (row % 64);
    }
    const auto [entry, is_new] = sets_.try_emplace(words, tables_.sets.size);
    if (is_new) store(words);
    return entry->second;
  }

  void store(const std::vector<uint64_t>& words) {
    require(tables_.sets.size < std::ssize(tables_.sets.items) &&
                tables_.words.size + words.size() <= std::size(tables_.words.items),
            "the databases have too many distinct values");
    RowSet set{static_cast<uint32_t>(tables_.words.size), 0, static_cast<uint16_t>(words.size())};
    while (set.end > 0 && words[set.end - 1] == 0) --set.end;
    while (set.begin < set.end && words[set.begin] == 0) ++set.begin;
    tables_.sets.add(set);
    for (const uint64_t word : words) tables_.words.add(word);
  }

  /// A value that the data never gives this slot matches no field.
  void find_rows(Domain domain, Slot slot) {
    Meaning* meanings = column(domain, slot);
    const Schema& schema = tables_.schemas[domain];
    if (slot == kLeave || slot == kArrive) {
      for (Value value = 0; value < kListedValues; ++value) {
        if (tables_.forms[value].time < 0) continue;
        meanings[value].rows = meanings[value].near_rows =
            rows_where(domain, slot, [&](Value field) { return !tables_.violates(slot, value, field); });
      }
      return;
    }
    const uint16_t lacking = rows_where(domain, slot, [](Value) { return false; });
    for (Value value = 0; value < kListedValues; ++value)
      meanings[value].rows = meanings[value].near_rows = lacking;
    meanings[kEmpty] = {};
    for (const Value value : compilation_.seen[domain][slot]) {
      const std::string wanted = slot == kArea && plain_[value] == "center" ? "centre" : plain_[value];
      Meaning& meaning = meanings[value];
      if (is_one_of(wanted, {"dontcare", "dont care", "don't care", "do n't care", "not mentioned"})) {
        meaning.rows = meaning.near_rows = 0;
        continue;
      }
      if (has_bit(schema.search, slot))
        meaning.rows = rows_where(domain, slot, [&](Value field) { return plain_[field] == wanted; });
      if (has_bit(schema.requestable, slot) && domain < kSearchedDomains)
        meaning.near_rows =
            rows_where(domain, slot, [&](Value field) { return is_near_(wanted, plain_[field]); });
    }
  }

  Compilation& compilation_;
  Tables& tables_;
  ValueLists heard_;
  ValueLists tracked_;
  Words plain_;  ///< Each listed value, trimmed and in lower case.
  std::map<std::vector<uint64_t>, uint16_t> sets_;
  NearMatcher is_near_;
};

}  // namespace

void compile_meanings(Compilation& compilation) { MeaningCompiler(compilation).compile(); }

}  // namespace throng::multidomain

// Guesses a task's slots from a table.
#include "dialogue/draft.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "data/records.hpp"
#include "dialogue/loading.hpp"
#include "text/regex.hpp"
#include "text/spelling.hpp"

namespace throng {
namespace {

constexpr size_t kMaxColumns = 1000;
constexpr size_t kLongestGuessedValue = 5;  // In words, so that a sentence can hold one for every slot.

struct Column {
  std::string name;
  std::string spoken;
  std::set<Words> values;
  size_t filled = 0;
  size_t longest = 0;
  bool compound = false;
  bool part = false;  ///< Of another column.
  bool yes_no = true;
  bool numbers = true;
  bool bare_number = false;  ///< Some value is a number alone.
  bool looks_like_a_cell = false;
  std::optional<Role> role = {};

  [[nodiscard]] bool is_id() const {
    static const Regex id(R"((^| )(id|uuid|index|unnamed)( \d+)?$)");
    return id.contains_match(spoken);
  }
};

/// "priceRange" and "PRICE_RANGE" are both "price range".
std::string spoken_form(const std::string& column) {
  static const Regex hump(R"((?<=\p{Ll})\p{Lu})");
  static const Regex sign(R"([^\p{L}\p{N}\p{M}]+)");
  return join(split_at_spaces(sign.replace_all(lower_case(hump.replace_all(column, " $0")), " ")));
}

/// The rows to guess from. One with half the usual number of cells or fewer, such as a row of totals or of
/// units, is left for the check to name.
std::vector<size_t> usual_rows(const Records& table) {
  std::vector<size_t> filled;
  for (const Words& row : table.rows) filled.push_back(row.size() - std::ranges::count(row, ""));
  std::vector<size_t> sorted = filled;
  std::ranges::sort(sorted);
  std::vector<size_t> rows;
  for (size_t row = 0; row < filled.size(); ++row) {
    if (2 * filled[row] > sorted[sorted.size() / 2]) rows.push_back(row);
  }
  return rows;
}

Column survey(const Records& table, const std::vector<size_t>& rows, size_t position) {
  static const Regex number(R"(^\s*[-+]?\d+([.,]\d+)?\s*$)");
  static const Regex gap(R"(^[-?.\s]*$)");
  Column column{.name = table.header[position], .spoken = spoken_form(table.header[position]), .values = {}};
  std::set<std::string> cells;
  for (const size_t row : rows) {
    const std::string& cell = table.rows[row][position];
    if (gap.contains_match(cell)) continue;
    ++column.filled;
    column.compound |= table.compound.contains({position, row});
    cells.insert(cell);
  }
  for (const std::string& cell : cells) {
    const Words words = Normalizer().tokens(cell);
    column.values.insert(words);
    column.longest = std::max(column.longest, words.size());
    column.yes_no &= truth_of(cell) >= 0;
    const bool is_numeric = number.contains_match(cell);
    column.numbers &= is_numeric;
    column.bare_number |= is_numeric;
  }
  column.looks_like_a_cell = cells.contains(column.name) || number.contains_match(column.name);
  column.part = table.parts.contains(position);
  return column;
}

class Drafter {
 public:
  explicit Drafter(const Records& table) : table_(table) {
    require(table.header.size() <= kMaxColumns, "{} has {} columns, and the limit is {}", table.origin,
            table.header.size(), kMaxColumns);
    const std::vector<size_t> rows = usual_rows(table);
    rows_ = rows.size();
    for (size_t position = 0; position < table.header.size(); ++position)
      columns_.push_back(survey(table, rows, position));
  }

  Draft draft(const DraftOptions& options) {
    if (!options.name.empty()) assign(options.name, Role::kName);
    for (const std::string& name : options.search) assign(name, Role::kSearch);
    for (const std::string& name : options.request) assign(name, Role::kRequest);
    if (options.name.empty()) guess_name();
    if (options.search.empty()) guess_search(options.request.empty());
    for (Column& column : columns_) {
      if (options.request.empty() && fault_of(column).empty() && count(Role::kRequest) < kMaxRequestSlots)
        column.role = Role::kRequest;
    }
    limit(count(Role::kSearch), 1, kMaxSearchSlots - 1, "columns that users search by", "--search");
    limit(count(Role::kRequest), 1, kMaxRequestSlots, "columns that users ask about", "--request");
    limit(std::ssize(options.booking), 0, kMaxBookingSlots, "details of a booking", "--book");

    for (const std::string& name : options.booking) add_booking(name);
    const std::vector<Slot> bookings = std::exchange(draft_.slots, {});
    for (const Role role : {Role::kName, Role::kSearch, Role::kRequest}) {
      for (const Column& column : columns_) {
        if (column.role == role) add_slot(column);
      }
    }
    draft_.slots.insert(draft_.slots.end(), bookings.begin(), bookings.end());
    draft_.values.assign(taken_.begin(), taken_.end());
    for (const Column& column : columns_) {
      if (column.role || (column.spoken.empty() && column.filled == 0)) continue;
      const std::string fault = fault_of(column);
      draft_.left_out.emplace_back(column.name, !fault.empty()            ? fault
                                                : options.request.empty() ? "no slot left"
                                                                          : "not named");
    }
    return draft_;
  }

 private:
  [[nodiscard]] int count(Role role) const {
    return static_cast<int>(std::ranges::count(columns_, std::optional(role), &Column::role));
  }

  void limit(ptrdiff_t found, int least, int most, const char* what, const char* option) const {
    require(found >= least && found <= most,
            "{}: a task needs {} to {} {}, and this has {}; name them with {}", table_.origin, least, most,
            what, found, option);
  }

  void assign(const std::string& name, Role role) {
    Column& column = columns_[table_.column(name)];
    require(!column.role, "the column \"{}\" is named twice", column.name);
    column.role = role;
  }

  /// Why no role is guessed for a column; empty if one may be.
  [[nodiscard]] std::string fault_of(const Column& column) const {
    if (column.role) return "taken";
    if (column.spoken.empty()) return "no heading";
    if (column.part) return "a part of another column";
    if (column.is_id()) return "an identifier";
    if (2 * column.filled <= rows_) return "mostly empty";
    return column.values.size() == 1 && rows_ > 1 ? "only one value" : "";
  }

  void guess_name() {
    const auto cell_like = std::ranges::count(columns_, true, &Column::looks_like_a_cell);
    const auto first_that = [&](const auto& suits) {
      const auto found = std::ranges::find_if(columns_, [&](const Column& column) {
        return !column.role && !column.compound && !column.spoken.empty() && suits(column);
      });
      if (found != columns_.end()) found->role = Role::kName;
      return found != columns_.end();
    };
    const auto distinct = [&](const Column& column) { return 10 * column.values.size() >= 9 * rows_; };
    if (first_that([](const Column& column) { return column.spoken == "name"; })) return;
    require(4 * cell_like < std::ssize(columns_),
            "{} seems to have no header: its first row is \"{:.200}\". Add one, or give --name if that is it",
            table_.origin, join(table_.header, "\", \""));
    require(first_that([&](const Column& c) {
              return distinct(c) && (c.spoken.ends_with("name") || c.spoken == "title");
            }) ||
                first_that([&](const Column& c) { return distinct(c) && !c.numbers && !c.is_id(); }) ||
                first_that([&](const Column& c) { return distinct(c) && c.is_id(); }),
            "{}: no column tells the rows apart; give --name with one of \"{:.500}\"", table_.origin,
            join(table_.header, "\", \""));
  }

  /// The full columns with the fewest values, so long as these recur.
  void guess_search(bool leave_a_request) {
    std::vector<Column*> candidates;
    int usable = 0;
    for (Column& column : columns_) {
      if (!fault_of(column).empty()) continue;
      ++usable;
      if (column.filled == rows_ && !column.compound && column.longest <= kLongestGuessedValue)
        candidates.push_back(&column);
    }
    std::ranges::stable_sort(candidates, {}, [](const Column* column) { return column->values.size(); });
    const int most = std::min(kMaxSearchSlots - 1, usable - (leave_a_request ? 1 : 0));
    for (int i = 0; i < std::min<int>(most, std::ssize(candidates)); ++i) {
      if (i == 0 || 3 * candidates[i]->values.size() <= std::max<size_t>(rows_, 6))
        candidates[i]->role = Role::kSearch;
    }
  }

  std::string identifier(const std::string& spoken) {
    static const Regex other("[^a-z0-9]+");
    std::string stem = join(split_at_spaces(other.replace_all(plain_spelling(spoken), " ")), "_");
    if (stem.empty() || stem.front() < 'a') stem = "slot" + stem;
    std::string name = stem;
    for (int copy = 2; !names_.insert(name).second; ++copy) name = fmt::format("{}_{}", stem, copy);
    return name;
  }

  /// Whether another slot has one of the column's values, so that it could not be told whose it is.
  [[nodiscard]] bool clashes(const Column& column) const {
    return std::ranges::any_of(column.values, [&](const Words& value) {
      return taken_.contains(value) || std::ranges::any_of(columns_, [&](const Column& other) {
               return &other != &column && other.role == Role::kSearch && other.values.contains(value);
             });
    });
  }

  void add_slot(const Column& column) {
    Slot& slot = draft_.slots.emplace_back();
    slot.role = *column.role;
    slot.name = slot.role == Role::kName ? "name" : identifier(column.spoken);
    slot.column = column.name;
    slot.spoken = column.spoken.empty() ? slot.name : column.spoken;
    if (slot.role == Role::kRequest) return;
    if (slot.role == Role::kSearch && column.yes_no) {
      slot.kind = Kind::kYesNo;
    } else if (column.numbers && slot.spoken.ends_with('s')) {
      slot.said = {"{value} " + slot.spoken};
    } else if (column.bare_number || (slot.role == Role::kSearch && clashes(column))) {
      slot.said = {slot.spoken + " {value}"};
    } else {
      taken_.insert(column.values.begin(), column.values.end());
    }
  }

  void add_booking(const std::string& name) {
    const std::string spoken = spoken_form(name);
    require(!spoken.empty(), "--book takes day, time, and words such as people or nights, not \"{}\"", name);
    require(booked_.insert(spoken).second, "--book has \"{}\" twice", name);
    Slot& slot = draft_.slots.emplace_back();
    slot.role = Role::kBooking;
    slot.name = identifier(spoken);
    if (spoken == "day") {
      slot.spoken = "which day";
      slot.values = {"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};
      for (const std::string& day : slot.values) taken_.insert({day});
    } else if (spoken == "time") {
      slot.kind = Kind::kTime;
      slot.spoken = "what time";
      slot.values = {"9:00", "10:30", "12:00", "14:30", "17:00", "19:30"};
    } else {
      slot.kind = Kind::kCount;
      slot.spoken = "how many " + spoken;
      slot.values = {"2", "3", "4", "5", "6"};
      slot.cues = {"# " + spoken};
    }
  }

  const Records& table_;
  size_t rows_ = 0;
  std::vector<Column> columns_;
  Draft draft_;
  std::set<std::string> names_ = {"name", "slots"};  ///< The second is a field of the system's sentences.
  std::set<std::string> booked_;
  std::set<Words> taken_;  ///< The values that are said with no words round them.
};

}  // namespace

Draft draft_task(const Path& table, const DraftOptions& options) {
  Words wanted = options.search;
  wanted.insert(wanted.end(), options.request.begin(), options.request.end());
  if (!options.name.empty()) wanted.push_back(options.name);
  // Faults in single rows are left for the check of the folder, which lists them all.
  Problems problems(Problems::Mode::kCollect);
  const Records records = Records::read(table, wanted, kMaxRows, problems);
  return Drafter(records).draft(options);
}

}  // namespace throng

#include "data/csv.hpp"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "data/problems.hpp"
#include "text/spelling.hpp"
#include "text/words.hpp"

namespace throng {
namespace {

using Row = CsvTable::Row;

struct Separator {
  char mark;
  const char* name;
};

constexpr Separator kSeparators[] = {{',', "comma"}, {';', "semicolon"}, {'\t', "tab"}, {'|', "bar"}};
constexpr size_t kMaxTableMegabytes = 200;
// The separator and the header are chosen from this much of the file.
constexpr size_t kSampleBytes = size_t{1} << 18;
constexpr size_t kSampleRows = 30;

size_t filled_cells(const Row& row) {
  return std::ranges::count_if(row, [](const std::string& field) { return !field.empty(); });
}

struct Collector {
  std::vector<Row> rows;
  std::vector<size_t> numbers;  ///< Of `rows`, counting blank rows too, as a spreadsheet shows them.
  Row row;
  size_t number = 1;
  int last_terminator = 0;

  /// False if `strict` and a quotation mark is misplaced, in row `number`. It may stop once it has more than
  /// `enough` rows.
  bool parse(std::string_view text, char separator, bool strict, size_t enough) {
    constexpr size_t kChunk = size_t{1} << 12;
    csv_parser parser{};
    csv_init(&parser, (strict ? CSV_STRICT | CSV_STRICT_FINI : 0) | CSV_REPALL_NL);
    csv_set_delim(&parser, static_cast<unsigned char>(separator));
    bool parsed = true;
    while (parsed && !text.empty() && rows.size() <= enough) {
      const size_t size = std::min(text.size(), kChunk);
      parsed = csv_parse(&parser, text.data(), size, on_field, on_row, this) == size;
      text.remove_prefix(size);
    }
    if (parsed && text.empty()) parsed = csv_fini(&parser, on_field, on_row, this) == 0;
    csv_free(&parser);
    return parsed;
  }

  static void on_field(void* text, size_t size, void* self) {
    static_cast<Collector*>(self)->row.emplace_back(size > 0 ? static_cast<const char*>(text) : "", size);
  }

  static void on_row(int terminator, void* self) {
    auto& collector = *static_cast<Collector*>(self);
    const bool after_return = std::exchange(collector.last_terminator, terminator) == '\r';
    if (after_return && terminator == '\n' && collector.row.empty()) return;
    // Spreadsheets save a row that was once used as separators alone.
    if (filled_cells(collector.row) > 0) {
      collector.rows.push_back(std::move(collector.row));
      collector.numbers.push_back(collector.number);
    }
    ++collector.number;
    collector.row.clear();
  }
};

/// A way to read a file, and the evidence for it in order of weight.
struct Layout {
  Separator separator = kSeparators[0];
  size_t header = 0;        ///< The rows above it are titles.
  size_t wanted_found = 0;  ///< In the header.
  size_t rows_in_step = 0;  ///< Those of the commonest length, if it is above one.
  size_t common_length = 0;

  [[nodiscard]] auto evidence() const { return std::tuple(wanted_found, rows_in_step, common_length); }
};

Layout layout_with(Separator separator, std::string_view sample, const std::set<std::string>& wanted) {
  Collector collector;
  collector.parse(sample, separator.mark, false, kSampleRows);
  std::vector<Row>& rows = collector.rows;
  rows.resize(std::min(rows.size(), kSampleRows));
  Layout layout{separator};
  std::map<size_t, size_t> lengths;
  size_t fullest = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    std::set<std::string> found;
    for (const std::string& field : wanted.empty() ? Row{} : rows[i]) {
      if (const std::string name = bare_spelling(field); wanted.contains(name)) found.insert(name);
    }
    if (found.size() > layout.wanted_found) layout = {separator, i, found.size()};
    ++lengths[rows[i].size()];
    fullest = std::max(fullest, filled_cells(rows[i]));
  }
  for (const auto& [length, count] : lengths) {
    if (count >= layout.rows_in_step)
      std::tie(layout.rows_in_step, layout.common_length) = std::pair(count, length);
  }
  if (layout.common_length == 1) layout.rows_in_step = 0;
  // With no names to go by, a title is a row that fills at most half of the columns.
  const size_t columns = std::min(fullest, layout.common_length);
  while (layout.wanted_found == 0 && layout.header + 1 < rows.size() &&
         2 * filled_cells(rows[layout.header]) <= columns)
    ++layout.header;
  return layout;
}

Layout layout_of(std::string_view text, const Row& wanted) {
  const std::string_view sample = text.substr(0, text.find('\n', kSampleBytes));
  std::set<std::string> names;
  for (const std::string& name : wanted) names.insert(bare_spelling(name));
  names.erase("");
  Layout best;
  for (const Separator separator : kSeparators) {
    const Layout layout = layout_with(separator, sample, names);
    if (layout.evidence() > best.evidence()) best = layout;
  }
  return best;
}

/// Drops empty fields from the end, down to `least` fields.
void trim_row(Row& row, size_t least) {
  while (row.size() > least && row.back().empty()) row.pop_back();
}

}  // namespace

std::string read_table_text(const Path& path) {
  const std::string extension = lower_case(path.extension().string());
  require(extension != ".xlsx" && extension != ".xls" && extension != ".ods" && extension != ".numbers",
          "{} is a workbook: save the sheet as CSV in UTF-8", path.string());
  std::error_code unknown;
  const uintmax_t size = std::filesystem::file_size(path, unknown);
  require(unknown || size <= kMaxTableMegabytes * 1000000, "{} has {} MB, and the limit is {}", path.string(),
          (size + 999999) / 1000000, kMaxTableMegabytes);
  return read_text(path);
}

CsvTable CsvTable::read(const Path& path) {
  Problems problems;
  return read(path, {}, problems);
}

CsvTable CsvTable::read(const Path& path, const Row& wanted, Problems& problems, size_t most_rows) {
  const std::string text = read_table_text(path);
  const Layout layout = layout_of(text, wanted);
  Collector collector;
  const bool parsed = collector.parse(text, layout.separator.mark, true, layout.header + 1 + most_rows);
  require(parsed, "{}, row {}: a quotation mark is misplaced or not closed", path.string(), collector.number);
  require(layout.header < collector.rows.size(), "{} is empty", path.string());
  require(collector.rows.size() - layout.header - 1 <= most_rows,
          "{} has more than {} rows, which is the limit", path.string(), most_rows);

  CsvTable table{path.string(), collector.rows[layout.header], {}, {}};
  Row named = table.header;
  trim_row(named, 0);
  for (size_t i = layout.header + 1; i < collector.rows.size(); ++i) {
    Row& row = collector.rows[i];
    const size_t fields = row.size();
    trim_row(row, table.header.size());
    if (row.size() < named.size() || row.size() > table.header.size()) {
      problems.error("{}, row {}: there are {} {}-separated fields, and the header has {}", table.origin,
                     collector.numbers[i], fields, layout.separator.name, table.header.size());
      continue;
    }
    row.resize(table.header.size());
    table.rows.push_back(std::move(row));
    table.numbers.push_back(collector.numbers[i]);
  }
  return table;
}

std::optional<size_t> CsvTable::find(const std::string& name) const {
  const bool exact = std::ranges::count(header, name) > 0;
  const std::string bare = exact ? "" : bare_spelling(name);
  std::optional<size_t> found;
  for (size_t i = 0; i < header.size(); ++i) {
    if (bare.empty() ? header[i] != name : bare_spelling(header[i]) != bare) continue;
    require(!found, "{} has more than one column named \"{}\"", origin, name);
    found = i;
  }
  return found;
}

size_t CsvTable::column(const std::string& name) const {
  const std::optional<size_t> found = find(name);
  if (!found)
    fail("{} has no column named \"{}\"; its columns are \"{:.500}\"", origin, name, join(header, "\", \""));
  return *found;
}

std::string CsvTable::place(size_t row) const { return fmt::format("{} {}", unit, numbers[row]); }

}  // namespace throng

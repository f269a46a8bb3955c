#include "data/csv.hpp"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/error.hpp"

namespace throng {
namespace {

struct Collector {
  std::vector<std::vector<std::string>> rows;
  std::vector<size_t> numbers;  ///< Of `rows`, counting blank rows too, as a spreadsheet shows them.
  std::vector<std::string> row;
  size_t number = 1;
  int last_terminator = 0;

  static void on_field(void* text, size_t size, void* self) {
    static_cast<Collector*>(self)->row.emplace_back(size > 0 ? static_cast<const char*>(text) : "", size);
  }

  static void on_row(int terminator, void* self) {
    auto& collector = *static_cast<Collector*>(self);
    const bool after_return = std::exchange(collector.last_terminator, terminator) == '\r';
    if (after_return && terminator == '\n' && collector.row.empty()) return;
    // Spreadsheets save a row that was once used as commas alone.
    if (!std::all_of(collector.row.begin(), collector.row.end(),
                     [](const auto& field) { return field.empty(); })) {
      collector.rows.push_back(std::move(collector.row));
      collector.numbers.push_back(collector.number);
    }
    ++collector.number;
    collector.row.clear();
  }
};

}  // namespace

CsvTable CsvTable::read(const Path& path) {
  const std::string text = read_text(path);
  Collector collector;
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
  const bool parsed = csv_parse(&parser, text.data(), text.size(), Collector::on_field, Collector::on_row,
                                &collector) == text.size() &&
                      csv_fini(&parser, Collector::on_field, Collector::on_row, &collector) == 0;
  csv_free(&parser);
  require(parsed, "{}, row {}: a quotation mark is misplaced or not closed", path.string(), collector.number);
  require(!collector.rows.empty(), "{} is empty", path.string());

  CsvTable table{path.string(), collector.rows.front(), std::move(collector.rows)};
  for (size_t i = 1; i < table.rows.size(); ++i) {
    require(table.rows[i].size() == table.header.size(),
            "{}, row {}: there are {} comma-separated fields, and the header has {}", table.origin,
            collector.numbers[i], table.rows[i].size(), table.header.size());
  }
  table.rows.erase(table.rows.begin());
  return table;
}

size_t CsvTable::column(const std::string& name) const {
  const auto count = std::count(header.begin(), header.end(), name);
  require(count == 1, "{} has {} column named \"{}\"; its comma-separated columns are \"{}\"", origin,
          count == 0 ? "no" : "more than one", name, fmt::join(header, "\", \""));
  return static_cast<size_t>(std::find(header.begin(), header.end(), name) - header.begin());
}

}  // namespace throng

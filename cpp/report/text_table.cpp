#include "report/text_table.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "report/printable.hpp"
#include "text/regex.hpp"

namespace throng {

std::vector<bool> numeric_columns(const TableRow& header, const std::vector<TableRow>& rows) {
  static const Regex figure(R"(^[-+−<>~]?\.?\d[\d.,e+-]*(?![\w.,+-])|^[\d.,]+x$)");
  static const Regex blank(R"(^(|-|–|—|n/a)$)");
  std::vector<bool> has_figure(header.size());
  std::vector<bool> has_words(header.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    require(rows[i].size() == header.size(), "row {} of a table has {} cells, and its header has {}", i + 1,
            rows[i].size(), header.size());
    for (size_t column = 0; column < header.size(); ++column) {
      const std::string cell = printable(rows[i][column]);
      if (!blank.contains_match(cell)) (figure.contains_match(cell) ? has_figure : has_words)[column] = true;
    }
  }
  for (size_t column = 0; column < header.size(); ++column) {
    if (has_words[column]) has_figure[column] = false;
  }
  return has_figure;
}

std::string text_table(const TableRow& header, const std::vector<TableRow>& rows) {
  const std::vector<bool> numeric = numeric_columns(header, rows);
  std::vector<TableRow> lines{header, TableRow(header.size())};
  lines.insert(lines.end(), rows.begin(), rows.end());

  std::vector<size_t> widths(header.size());
  for (TableRow& line : lines) {
    for (size_t column = 0; column < line.size(); ++column) {
      line[column] = one_line(line[column]);
      widths[column] = std::max(widths[column], display_width(line[column]));
    }
  }
  for (size_t column = 0; column < widths.size(); ++column) lines[1][column].assign(widths[column], '-');

  std::string table;
  for (const TableRow& line : lines) {
    std::string text;
    for (size_t column = 0; column < line.size(); ++column) {
      const std::string padding(widths[column] - display_width(line[column]), ' ');
      text += (numeric[column] ? padding + line[column] : line[column] + padding) + "  ";
    }
    table += text.substr(0, text.find_last_not_of(' ') + 1) + '\n';
  }
  return table;
}

}  // namespace throng

#include "report/table.hpp"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/printable.hpp"
#include "report/text_table.hpp"
#include "text/regex.hpp"
#include "text/words.hpp"

namespace throng {
namespace {

/// A column of words with a longer cell than this is wrapped.
constexpr size_t kLongestUnwrapped = 28;

std::vector<TableRow> flat_rows(const ReportTable& table) {
  std::vector<TableRow> rows;
  for (const std::vector<Cell>& cells : table.rows) {
    TableRow& row = rows.emplace_back();
    for (const Cell& cell : cells)
      row.push_back(cell.asides.empty() ? cell.text
                                        : fmt::format("{} ({})", cell.text, join(cell.asides, ", ")));
  }
  return rows;
}

enum class Column { kWords, kProse, kFigures };

std::vector<Column> column_kinds(const ReportTable& table) {
  const std::vector<bool> numeric = numeric_columns(table.header, flat_rows(table));
  std::vector<Column> kinds;
  for (size_t column = 0; column < numeric.size(); ++column) {
    const auto any_cell = [&](const auto& test) {
      return std::ranges::any_of(table.rows, [&](const auto& row) { return test(row[column]); });
    };
    const bool has_numbers = any_cell([](const Cell& cell) { return !cell.numbers.empty(); });
    const bool is_long =
        any_cell([](const Cell& cell) { return display_width(cell.text) > kLongestUnwrapped; });
    kinds.push_back(has_numbers || (numeric[column] && !is_long) ? Column::kFigures
                    : is_long                                    ? Column::kProse
                                                                 : Column::kWords);
  }
  return kinds;
}

std::string csv_field(std::string_view text) {
  static const Regex formula(R"(^\s*[-=+@＝＋－＠])");
  static const Regex number(R"(^[-+]?\d+(\.\d+)?\z)");
  std::string field = printable(text);
  if (field.empty() || number.contains_match(field)) return field;
  if (formula.contains_match(field)) field.insert(0, "'");
  std::string quoted(csv_write(nullptr, 0, field.data(), field.size()), '\0');
  csv_write(quoted.data(), quoted.size(), field.data(), field.size());
  return quoted;
}

/// The names of a column's numbers, after the empty one.
Words number_names(const ReportTable& table, size_t column) {
  Words names = {""};
  for (const std::vector<Cell>& row : table.rows) {
    for (const auto& [name, number] : row[column].numbers) {
      if (std::ranges::find(names, name) == names.end()) names.push_back(name);
    }
  }
  return names;
}

std::string csv_value(const Cell& cell, const std::string& wanted) {
  for (const auto& [name, number] : cell.numbers) {
    if (name == wanted) return std::isfinite(number) ? fmt::format("{:.8g}", number) : "";
  }
  return wanted.empty() ? csv_field(cell.text) : "";
}

std::string escape_markdown(std::string_view text) {
  // An underscore inside a word has no meaning, so names such as agen_t stay readable.
  static const Regex special(R"([\\`*\[\]<>|&~$#]|(?<![a-zA-Z0-9])_|_(?![a-zA-Z0-9]))");
  return special.replace_all(one_line(text), R"(\\$0)");
}

std::string markdown_paragraph(std::string_view text) {
  static const Regex indent(R"(^ +)");
  static const Regex list_marker(R"(^(\d*)([-+=.)]))");
  return list_marker.replace_all(indent.replace_all(escape_markdown(text), ""), R"($1\\$2)");
}

std::string escape_latex(std::string_view text) {
  // `[` and `*` would be read as arguments of the `\\` before them, and `--` as one dash.
  static constexpr std::pair<std::string_view, std::string_view> kEscapes[] = {{"\\", R"(\textbackslash{})"},
                                                                               {"{", R"(\{)"},
                                                                               {"}", R"(\})"},
                                                                               {"$", R"(\$)"},
                                                                               {"&", R"(\&)"},
                                                                               {"#", R"(\#)"},
                                                                               {"%", R"(\%)"},
                                                                               {"_", R"(\_)"},
                                                                               {"^", R"(\textasciicircum{})"},
                                                                               {"~", R"(\textasciitilde{})"},
                                                                               {"<", R"(\textless{})"},
                                                                               {">", R"(\textgreater{})"},
                                                                               {"|", R"(\textbar{})"},
                                                                               {"\"", R"(\texttt{"})"},
                                                                               {"`", R"(\textasciigrave{})"},
                                                                               {"[", "{[}"},
                                                                               {"*", "{*}"},
                                                                               {"--", "-{}-{}"},
                                                                               {"±", R"($\pm$)"},
                                                                               {"−", "$-$"},
                                                                               {"≥", R"($\geq$)"},
                                                                               {"≤", R"($\leq$)"},
                                                                               {"→", R"($\to$)"}};
  const std::string line = one_line(text);
  std::string escaped;
  for (std::string_view rest = line; !rest.empty();) {
    const auto* found =
        std::ranges::find_if(kEscapes, [&](const auto& pair) { return rest.starts_with(pair.first); });
    const bool plain = found == std::end(kEscapes);
    escaped += plain ? rest.substr(0, 1) : found->second;
    rest.remove_prefix(plain ? 1 : found->first.size());
  }
  return escaped;
}

std::string joined(TableRow cells, std::string (*escape)(std::string_view), std::string_view separator) {
  for (std::string& cell : cells) cell = escape(cell);
  return join(cells, separator);
}

std::string latex_cell(const Cell& cell) {
  if (cell.asides.empty()) return escape_latex(cell.text);
  return fmt::format(R"(\begin{{tabular}}[t]{{@{{}}r@{{}}}}{}\\\scriptsize {}\end{{tabular}})",
                     escape_latex(cell.text), joined(cell.asides, escape_latex, R"(\\\scriptsize )"));
}

}  // namespace

std::string table_html(const ReportTable& table) {
  constexpr const char* kClasses[] = {"", R"( class="prose")", R"( class="figure")"};
  const std::vector<Column> kinds = column_kinds(table);
  const auto row_of = [&](const char* tag, const std::vector<Cell>& cells) {
    std::string html = "<tr>";
    for (size_t i = 0; i < cells.size(); ++i) {
      std::string asides;
      for (const std::string& aside : cells[i].asides) asides += "<small>" + escape_html(aside) + "</small>";
      html += fmt::format("<{0}{1}>{2}{3}</{0}>", tag, kClasses[static_cast<int>(kinds[i])],
                          escape_html(cells[i].text), asides);
    }
    return html + "</tr>\n";
  };
  std::string html = table.title.empty() ? "" : "<p class=\"caption\">" + escape_html(table.title) + "</p>\n";
  html += "<div class=\"table\"><table>\n<thead>" + row_of("th", {table.header.begin(), table.header.end()}) +
          "</thead>\n<tbody>\n";
  for (const std::vector<Cell>& row : table.rows) html += row_of("td", row);
  html += "</tbody></table></div>\n";
  return table.note.empty() ? html : html + "<p class=\"note\">" + escape_html(table.note) + "</p>\n";
}

std::string table_csv(const ReportTable& table) {
  std::vector<Words> lines(table.rows.size() + 1);
  for (size_t column = 0, columns = column_kinds(table).size(); column < columns; ++column) {
    for (const std::string& name : number_names(table, column)) {
      lines[0].push_back(csv_field(table.header[column] + (name.empty() ? "" : " " + name)));
      for (size_t row = 0; row < table.rows.size(); ++row)
        lines[row + 1].push_back(csv_value(table.rows[row][column], name));
    }
  }
  std::string csv;
  for (const Words& line : lines) csv += join(line, ",") + '\n';
  return csv;
}

std::string table_markdown(const ReportTable& table) {
  std::string text = table.title.empty() ? "" : "**" + escape_markdown(table.title) + "**\n\n";
  text += "| " + joined(table.header, escape_markdown, " | ") + " |\n|";
  for (const Column kind : column_kinds(table)) text += kind == Column::kFigures ? "--:|" : "---|";
  text += '\n';
  for (const TableRow& row : flat_rows(table)) text += "| " + joined(row, escape_markdown, " | ") + " |\n";
  return table.note.empty() ? text : text + '\n' + markdown_paragraph(table.note) + '\n';
}

std::string table_latex(const ReportTable& table) {
  constexpr const char* kSpecifiers[] = {"l", R"(p{0.4\linewidth})", "r"};
  std::string text = "\\begin{table}\n\\centering\\small\n";
  if (!table.title.empty()) text += "\\caption{" + escape_latex(table.title) + "}\n";
  text += R"(\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\begin{tabular}{)";
  for (const Column kind : column_kinds(table)) text += kSpecifiers[static_cast<int>(kind)];
  text += "}\n\\hline\n" + joined(table.header, escape_latex, " & ") + " \\\\\n\\hline\n";
  for (const std::vector<Cell>& row : table.rows) {
    Words cells;
    for (const Cell& cell : row) cells.push_back(latex_cell(cell));
    text += join(cells, " & ") + " \\\\\n";
  }
  text += "\\hline\n\\end{tabular}}\n";
  if (!table.note.empty()) text += "\\par\\smallskip " + escape_latex(table.note) + '\n';
  return text + "\\end{table}\n";
}

std::string table_text(const ReportTable& table) { return text_table(table.header, flat_rows(table)); }

}  // namespace throng

// A table that is described once and written as HTML, CSV, Markdown, LaTeX or terminal text.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace throng {

/// All text is plain: each format escapes what it would otherwise obey.
struct Cell {
  Cell(std::string words = "") : text(std::move(words)) {}
  Cell(const char* words) : text(words) {}

  std::string text;
  /// Such as "paper 97.5". HTML and LaTeX show them under the text, and the others after it in brackets.
  std::vector<std::string> asides;
  /// What CSV has in place of the text. A number's name, if it has one, is added to its column's.
  std::vector<std::pair<std::string, double>> numbers;
};

struct ReportTable {
  std::string title;
  std::vector<std::string> header;
  std::vector<std::vector<Cell>> rows = {};
  std::string note = {};  ///< How to read it. CSV has neither this nor the title.
};

std::string table_html(const ReportTable& table);
/// Text that a spreadsheet would run as a formula starts with an apostrophe.
std::string table_csv(const ReportTable& table);
std::string table_markdown(const ReportTable& table);
/// A `table` environment that shrinks to the line's width. It needs `graphicx`.
std::string table_latex(const ReportTable& table);
/// The header and rows alone.
std::string table_text(const ReportTable& table);

}  // namespace throng

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/chart.hpp"
#include "report/text_table.hpp"

namespace throng {

/// Builds one self-contained HTML page, with no scripts or outside resources, from blocks in the order
/// given. All text is plain text: markup in it is shown, not obeyed.
class ReportPage {
 public:
  explicit ReportPage(std::string_view title);

  void heading(std::string_view text);
  void paragraph(std::string_view text);
  void table(const TableRow& header, const std::vector<TableRow>& rows);
  void chart(const Chart& chart);
  /// Text whose lines and spaces are kept, such as a config or a transcript.
  void code(std::string_view text);

  [[nodiscard]] std::string html() const;

 private:
  std::string escaped_title_;
  std::string body_;
};

}  // namespace throng

#include "report/page.hpp"

#include <fmt/core.h>

#include "report/printable.hpp"

namespace throng {
namespace {

constexpr const char* kStyle =
    R"(:root { color-scheme: light dark; --page: #fff; --text: #1d2127; --muted: #59626e; --rule: #dde1e6;
  --panel: #f4f6f8; }
@media (prefers-color-scheme: dark) {
  :root { --page: #15181c; --text: #e4e7eb; --muted: #a2abb6; --rule: #353b43; --panel: #1f242a; }
}
body { max-width: 54rem; margin: 2rem auto; padding: 0 1rem; background: var(--page); color: var(--text);
  font: 16px/1.5 system-ui, sans-serif; overflow-wrap: break-word; }
h2 { margin-top: 2.2rem; font-size: 1.25rem; }
pre { padding: .8rem 1rem; border-radius: 6px; background: var(--panel); font-size: .85rem; white-space: pre-wrap; }
.table { margin: 1rem 0; overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .7rem; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: top; }
th { border-bottom-color: var(--muted); }
.figure { text-align: right; }
td.figure { white-space: nowrap; }
)";

std::string element(const char* tag, std::string_view text, const char* attributes = "") {
  return fmt::format("<{0}{1}>{2}</{0}>", tag, attributes, escape_html(text));
}

std::string table_row(const char* tag, const TableRow& cells, const std::vector<bool>& numeric) {
  std::string row = "<tr>";
  for (size_t i = 0; i < cells.size(); ++i)
    row += element(tag, cells[i], numeric[i] ? " class=\"figure\"" : "");
  return row + "</tr>\n";
}

}  // namespace

ReportPage::ReportPage(std::string_view title) : escaped_title_(escape_html(title)) {}

void ReportPage::heading(std::string_view text) { body_ += element("h2", text) + '\n'; }
void ReportPage::paragraph(std::string_view text) { body_ += element("p", text) + '\n'; }
void ReportPage::chart(const Chart& chart) { body_ += chart_html(chart); }
void ReportPage::code(std::string_view text) { body_ += "<pre>" + element("code", text) + "</pre>\n"; }

void ReportPage::table(const TableRow& header, const std::vector<TableRow>& rows) {
  const std::vector<bool> numeric = numeric_columns(header, rows);
  body_ += "<div class=\"table\"><table>\n<thead>" + table_row("th", header, numeric) + "</thead>\n<tbody>\n";
  for (const TableRow& row : rows) body_ += table_row("td", row, numeric);
  body_ += "</tbody></table></div>\n";
}

std::string ReportPage::html() const {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title>
<style>
{1}{2}</style>
</head>
<body>
<h1>{0}</h1>
{3}</body>
</html>
)",
                     escaped_title_, kStyle, chart_css(), body_);
}

}  // namespace throng

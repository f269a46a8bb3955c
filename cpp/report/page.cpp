#include "report/page.hpp"

#include <fmt/core.h>

#include "report/printable.hpp"
#include "text/regex.hpp"
#include "text/words.hpp"

namespace throng {
namespace {

constexpr std::string_view kOpening = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
)";

constexpr const char* kStyle =
    R"(:root { color-scheme: light dark; --page: #fff; --text: #1d2127; --muted: #59626e; --rule: #dde1e6;
  --panel: #f4f6f8; --link: #1a66b3; --fault: #b3261e; --fault-panel: #fcebea; }
@media (prefers-color-scheme: dark) {
  :root { --page: #15181c; --text: #e4e7eb; --muted: #a2abb6; --rule: #353b43; --panel: #1f242a;
    --link: #7db7f0; --fault: #ff9a92; --fault-panel: #3a2020; }
}
body { max-width: 80rem; margin: 2rem auto; padding: 0 1rem; background: var(--page); color: var(--text);
  font: 16px/1.5 system-ui, sans-serif; overflow-wrap: break-word; }
h1 { font-size: 1.7rem; line-height: 1.25; }
h2 { margin-top: 2.6rem; padding-top: .8rem; border-top: 1px solid var(--rule); font-size: 1.35rem; }
h3 { margin-top: 2rem; font-size: 1.1rem; }
p { max-width: 54rem; }
nav { display: flex; flex-wrap: wrap; gap: .2rem 1.2rem; }
a { color: var(--link); }
pre, .notice, details { padding: .7rem 1rem; border-radius: 6px; background: var(--panel); }
pre { font-size: .85rem; white-space: pre-wrap; }
.notice { border-left: 4px solid #e07b14; }
.caption, figcaption { font-size: .9rem; font-weight: 600; }
.caption { margin: 1.6rem 0 0; }
.note, small { color: var(--muted); font-size: .8rem; }
small { display: block; }
.table { margin: .5rem 0; overflow-x: auto; }
table { border-collapse: collapse; font-size: .875rem; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .5rem; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: top; }
th { border-bottom-color: var(--muted); vertical-align: bottom; }
td.figure { white-space: nowrap; }
td.prose { min-width: 11rem; max-width: 34rem; }
td:first-child { min-width: 6.5rem; }
.figure { text-align: right; }
figure { display: inline-block; max-width: 100%; margin: 1.2rem 1.5rem .4rem 0; vertical-align: top; }
figure div { overflow-x: auto; }
figure svg { display: block; width: 100%; }
details { max-width: 54rem; margin: .5rem 0; font-size: .9rem; }
summary { cursor: pointer; }
.turn { display: grid; grid-template-columns: 4rem minmax(0, 1fr); gap: .5rem; padding: .25rem .5rem;
  border-left: 3px solid transparent; }
.failed { border-color: var(--fault); background: var(--fault-panel); }
.failed strong { display: block; color: var(--fault); }
@media (max-width: 40rem) {
  body { padding: 0 .6rem; }
  table { font-size: .75rem; }
  td small { font-size: .7rem; }
  th, td { padding: .25rem .3rem; }
}
)";

/// A page with this many headings starts with links to them.
constexpr size_t kHeadingsForLinks = 4;

std::string element(const char* tag, std::string_view text, std::string_view attributes = "") {
  return fmt::format("<{0}{1}>{2}</{0}>", tag, attributes, escape_html(text));
}

std::string element_if_any(const char* tag, std::string_view text, std::string_view attributes = "") {
  return text.empty() ? "" : element(tag, text, attributes);
}

}  // namespace

ReportPage::ReportPage(std::string_view title) : escaped_title_(escape_html(title)) {}

void ReportPage::heading(std::string_view text) {
  const size_t number = links_.size() + 1;
  links_.push_back(element("a", text, fmt::format(" href=\"#part-{}\"", number)));
  body_ += element("h2", text, fmt::format(" id=\"part-{}\"", number)) + '\n';
}

void ReportPage::subheading(std::string_view text) { body_ += element("h3", text) + '\n'; }
void ReportPage::paragraph(std::string_view text) { body_ += element("p", text) + '\n'; }
void ReportPage::notice(std::string_view text) { body_ += element("p", text, " class=\"notice\"") + '\n'; }
void ReportPage::caveat(std::string_view text) {
  notice(text);
  caveat_ = text;
}
void ReportPage::code(std::string_view text) { body_ += "<pre>" + element("code", text) + "</pre>\n"; }

void ReportPage::conversation(const Conversation& conversation, bool open) {
  body_ += fmt::format("<details{}>{}{}\n", open ? " open" : "", element("summary", conversation.title),
                       element_if_any("p", conversation.goal, " class=\"note\""));
  for (const Conversation::Turn& turn : conversation.turns) {
    body_ +=
        fmt::format("<div class=\"turn{}\">{}<div>{}{}{}</div></div>\n", turn.fault.empty() ? "" : " failed",
                    element("b", turn.speaker), escape_html(turn.text), element_if_any("small", turn.note),
                    element_if_any("strong", turn.fault));
  }
  body_ += "</details>\n";
}

std::string ReportPage::free_stem(const char* folder, std::string_view name) const {
  constexpr size_t kLongestName = 100;
  static const Regex safe("[a-z0-9_]+");
  const std::string lowered = lower_case(printable(name));
  Words parts;
  for (const std::string_view part : safe.find_all(lowered)) parts.emplace_back(part);
  const std::string wanted =
      fmt::format("{}/{}", folder, parts.empty() ? "unnamed" : join(parts, "-").substr(0, kLongestName));
  std::string stem = wanted;
  for (int number = 2; exports_.contains(stem + ".csv") || exports_.contains(stem + ".svg"); ++number)
    stem = fmt::format("{}-{}", wanted, number);
  return stem;
}

void ReportPage::table(std::string_view name, const ReportTable& table) {
  body_ += table_html(table);
  export_table(name, table);
}

void ReportPage::export_table(std::string_view name, ReportTable table) {
  if (!caveat_.empty()) table.note = table.note.empty() ? caveat_ : caveat_ + ' ' + table.note;
  const std::string stem = free_stem("tables", name);
  exports_[stem + ".csv"] = table_csv(table);
  exports_[stem + ".md"] = table_markdown(table);
  exports_[stem + ".tex"] = table_latex(table);
}

void ReportPage::figure(std::string_view name, const Drawing& drawing) {
  body_ += drawing.html();
  exports_[free_stem("figures", name) + ".svg"] = drawing.svg(caveat_);
}

std::string ReportPage::html() const {
  const std::string links =
      links_.size() < kHeadingsForLinks ? "" : "<nav>" + join(links_, "\n") + "</nav>\n";
  return fmt::format(
      "{0}<title>{1}</title>\n<style>\n{2}</style>\n</head>\n<body>\n<h1>{1}</h1>\n{3}{4}</body>\n</html>\n",
      kOpening, escaped_title_, kStyle, links, body_);
}

bool is_report_page(std::string_view html) { return html.starts_with(kOpening); }

}  // namespace throng

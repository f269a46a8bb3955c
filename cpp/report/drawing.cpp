#include "report/drawing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/printable.hpp"
#include "text/regex.hpp"
#include "text/words.hpp"

namespace throng {
namespace {

constexpr double kLineHeight = 19;
constexpr const char* kFont = R"(font-family="system-ui, sans-serif" font-size="13" fill="currentColor")";

/// Mid-tones that stand out from both backgrounds. Series past these repeat them, dashed or paler.
constexpr const char* kColours[] = {"#2b83d6", "#e07b14", "#16a07a", "#cc5fa8",
                                    "#d9453c", "#8a6fe0", "#a39217", "#7d8793"};
constexpr const char* kDashes[] = {"none", "7 4", "2 3", "9 3 2 3"};

std::string shortened(const std::string& text, double room) {
  static const Regex character(R"(\X)");
  std::string start;
  for (const std::string_view next : character.find_all(text)) {
    if (text_width(start + std::string(next) + "…") > room) break;
    start += next;
  }
  return start + "…";
}

Words wrapped(const std::string& text, double room) {
  Words lines;
  for (const std::string& word : split_at_spaces(one_line(text))) {
    if (lines.empty() || text_width(lines.back() + ' ' + word) > room) {
      lines.push_back(word);
    } else {
      lines.back() += ' ' + word;
    }
  }
  return lines;
}

}  // namespace

double text_width(std::string_view text) { return 7.5 * static_cast<double>(display_width(text)); }

double widest(const std::vector<std::string>& texts, double room) {
  double width = 0;
  for (const std::string& text : texts) width = std::max(width, text_width(text));
  return std::min(width, room);
}

std::string line_style(size_t series) {
  return fmt::format(
      R"(fill="none" stroke-width="2" stroke-linejoin="round" stroke="{}" stroke-dasharray="{}")",
      kColours[series % std::size(kColours)], kDashes[series / std::size(kColours) % std::size(kDashes)]);
}

std::string area_style(size_t series) {
  return fmt::format(R"(fill="{}" fill-opacity="{}")", kColours[series % std::size(kColours)],
                     series / std::size(kColours) % 2 == 0 ? 1 : 0.5);
}

void Drawing::text(double x, double y, std::string_view words, Anchor anchor, double room,
                   std::string_view attributes) {
  constexpr const char* kAnchors[] = {"start", "middle", "end"};
  const std::string line = one_line(words);
  const std::string content =
      text_width(line) <= room
          ? escape_html(line)
          : fmt::format("{}<title>{}</title>", escape_html(shortened(line, room)), escape_html(line));
  elements +=
      fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\"{}{}>{}</text>\n", x, y,
                  kAnchors[static_cast<int>(anchor)], attributes.empty() ? "" : " ", attributes, content);
}

void Drawing::rule(std::string_view path) {
  elements += fmt::format("<path fill=\"none\" stroke=\"currentColor\" opacity=\".18\" d=\"{}\"/>\n", path);
}

void Drawing::legend(const std::vector<std::string>& names, Swatch swatch) {
  constexpr double kMargin = 8;
  constexpr double kSwatch = 28;
  const double room = width - 2 * kMargin - kSwatch;
  double x = width;
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) continue;
    const double needed = kSwatch + std::min(text_width(names[i]), room);
    if (x + needed > width - kMargin) {
      x = kMargin;
      height += kLineHeight;
    }
    elements +=
        swatch == Swatch::kLine
            ? fmt::format("<path {} d=\"M{:.1f},{:.1f}h22\"/>\n", line_style(i), x, height - 10)
            : fmt::format("<path {} d=\"M{:.1f},{:.1f}h14v11h-14Z\"/>\n", area_style(i), x + 8, height - 16);
    text(x + kSwatch, height - 6, names[i], Anchor::kStart, room);
    x += needed + 12;
  }
}

std::string Drawing::html() const {
  // On a narrow screen it shrinks while its text can be read, and then scrolls.
  return fmt::format(
      "<figure style=\"width: {3}px\">\n<figcaption>{0}</figcaption>\n"
      "<div><svg role=\"img\" aria-label=\"{0}\" viewBox=\"0 0 {1} {2}\" style=\"max-width: {1}px; "
      "min-width: {4}px\" {5}>\n"
      "{6}</svg></div>\n</figure>\n",
      escape_html(title), std::ceil(width), std::ceil(height), std::ceil(std::max(width, kFigureWidth)),
      std::floor(width * 0.68), kFont, elements);
}

std::string Drawing::svg(const std::string& caveat) const {
  constexpr double kMargin = 12;
  Drawing heading{"", std::ceil(std::max(width, kFigureWidth)) + 2 * kMargin, kMargin};
  const double room = (heading.width - 2 * kMargin) * 0.9;  // Bold letters are wider.
  const auto add = [&](const std::string& words, const char* attributes) {
    for (const std::string& line : wrapped(words, room)) {
      heading.height += kLineHeight;
      heading.text(kMargin, heading.height - 6, line, Anchor::kStart, room, attributes);
    }
  };
  add(title, R"(font-weight="600")");
  add(caveat, R"(font-style="italic")");
  return fmt::format(
      R"svg(<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{0}" height="{1}" viewBox="0 0 {0} {1}" color="#1d2127" {2}>
<title>{3}</title>
<style>@media (prefers-color-scheme: dark) {{ svg {{ color: #e4e7eb; }} .paper {{ fill: #15181c; }} }}</style>
<rect class="paper" width="100%" height="100%" fill="#fff"/>
{4}<g transform="translate({5},{6})">
{7}</g>
</svg>
)svg",
      heading.width, std::ceil(heading.height + height + kMargin), kFont, escape_html(title),
      heading.elements, kMargin, heading.height, elements);
}

}  // namespace throng

#include "report/printable.hpp"

#include "text/regex.hpp"

namespace throng {

std::string printable(std::string_view text) {
  static const Regex windows_newline(R"(\r\n)");
  static const Regex control(R"([^\P{Cc}\t\n]|[\x{FFFE}\x{FFFF}])");
  std::string valid(text);
  for (size_t at = 0; (at += valid_utf8_length(std::string_view(valid).substr(at))) < valid.size();) {
    valid[at] = '?';
  }
  return control.replace_all(windows_newline.replace_all(valid, "\n"), "?");
}

std::string one_line(std::string_view text) {
  static const Regex line_break(R"([\t\n])");
  return line_break.replace_all(printable(text), " ");
}

std::string escape_html(std::string_view text) {
  constexpr std::string_view kSpecial = "&<>\"'";
  constexpr const char* kEntities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  std::string escaped;
  for (const char character : printable(text)) {
    if (const size_t found = kSpecial.find(character); found != std::string_view::npos) {
      escaped += kEntities[found];
    } else {
      escaped += character;
    }
  }
  return escaped;
}

size_t display_width(std::string_view text) {
  static const Regex cluster(R"(\X)");
  // Hangul, the CJK blocks, full-width forms and emoji.
  static const Regex wide(
      R"(^[\x{1100}-\x{115F}\x{2E80}-\x{303E}\x{3041}-\x{A4CF}\x{AC00}-\x{D7A3}\x{F900}-\x{FAFF})"
      R"(\x{FE30}-\x{FE6F}\x{FF01}-\x{FF60}\x{FFE0}-\x{FFE6}\x{1F1E6}-\x{1FAFF}\x{20000}-\x{3FFFD}])");
  const std::string shown = printable(text);
  size_t width = 0;
  for (const std::string_view character : cluster.find_all(shown)) {
    width += character.size() > 1 && wide.contains_match(character) ? 2 : 1;
  }
  return width;
}

}  // namespace throng

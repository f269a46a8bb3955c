// Text from users and corpora, made safe to show.
#pragma once

#include <string>
#include <string_view>

namespace throng {

/// Replaces bytes that are not UTF-8, and control characters other than tab and newline, with `?`.
std::string printable(std::string_view text);

/// `printable`, with spaces for tabs and newlines.
std::string one_line(std::string_view text);

/// `printable`, and then escaped for the text or a quoted attribute of an HTML or SVG element.
std::string escape_html(std::string_view text);

/// The terminal cells that one line of text takes: two for a wide character, none for a combining mark.
size_t display_width(std::string_view text);

}  // namespace throng

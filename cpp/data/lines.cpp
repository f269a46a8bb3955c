#include "data/lines.hpp"

#include <fmt/core.h>

#include <sstream>

namespace throng {

std::vector<TextLine> read_lines(const Path& path) {
  std::istringstream stream(read_text(path));
  std::vector<TextLine> lines;
  int64_t number = 1;
  for (std::string text; std::getline(stream, text); ++number) {
    if (text.find_first_not_of(" \t\r") != std::string::npos)
      lines.push_back({text, fmt::format("{}, line {}", path.string(), number)});
  }
  return lines;
}

}  // namespace throng

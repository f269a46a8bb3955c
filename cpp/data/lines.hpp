#pragma once

#include <string>
#include <vector>

#include "data/files.hpp"

namespace throng {

struct TextLine {
  std::string text;
  std::string origin;  ///< The file and the line's number, for messages.
};

/// The lines of a UTF-8 file that are not blank, as in JSON Lines.
std::vector<TextLine> read_lines(const Path& path);

}  // namespace throng

#pragma once

#include <string>
#include <vector>

#include "data/files.hpp"

namespace throng {

/// A comma-separated UTF-8 file with a header row. Every row has as many fields as the header.
struct CsvTable {
  std::string origin;
  std::vector<std::string> header;
  std::vector<std::vector<std::string>> rows;

  static CsvTable read(const Path& path);
  /// The position of a column that must exist, once.
  [[nodiscard]] size_t column(const std::string& name) const;
};

}  // namespace throng

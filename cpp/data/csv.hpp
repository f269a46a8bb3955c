#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/files.hpp"

namespace throng {

class Problems;

/// A UTF-8 table as spreadsheets save it: commas, semicolons, tabs or bars between the fields, and perhaps
/// titles above the header. Blank rows are skipped. Every row has as many fields as the header.
struct CsvTable {
  using Row = std::vector<std::string>;
  static constexpr size_t kMaxRows = 2000000;

  std::string origin;
  Row header;
  std::vector<Row> rows;
  std::vector<size_t> numbers;  ///< Of `rows`, as a spreadsheet shows them.
  const char* unit = "row";     ///< What `numbers` counts.

  static CsvTable read(const Path& path);
  /// The header is the row with most of `wanted`. Rows of the wrong length are reported and left out.
  static CsvTable read(const Path& path, const Row& wanted, Problems& problems, size_t most_rows = kMaxRows);

  /// The column with this name or, failing that, with the same letters and digits. Two are an error.
  [[nodiscard]] std::optional<size_t> find(const std::string& name) const;
  /// The position of a column that must exist.
  [[nodiscard]] size_t column(const std::string& name) const;
  /// Such as "row 5".
  [[nodiscard]] std::string place(size_t row) const;
  /// The file and the row, for messages.
  [[nodiscard]] std::string where(size_t row) const { return origin + ", " + place(row); }
};

/// `read_text`, but a file too big to be a table or a list of goals is refused unread.
std::string read_table_text(const Path& path);

}  // namespace throng

#pragma once

#include <string>
#include <vector>

namespace throng {

using TableRow = std::vector<std::string>;

/// A table aligned for a terminal, with a rule under the header and a newline after every line. Widths
/// count terminal cells, and control characters become spaces or `?`.
std::string text_table(const TableRow& header, const std::vector<TableRow>& rows);

/// For each column, whether it holds figures such as "97.8 ± 0.4" and so is aligned to the right.
/// A row whose length differs from the header's is an error.
std::vector<bool> numeric_columns(const TableRow& header, const std::vector<TableRow>& rows);

}  // namespace throng

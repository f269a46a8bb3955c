// A user's table, in CSV or JSON.
#pragma once

#include <set>
#include <utility>

#include "data/csv.hpp"

namespace throng {

/// In JSON, each object is a row, and a key that it lacks is an empty cell. Numbers are as written, true and
/// false are "yes" and "no", and a list or an object is its parts with commas between. Each part of an object
/// is also a column of its own, named as in "price.single".
struct Records : CsvTable {
  std::set<std::pair<size_t, size_t>>
      compound;            ///< The column and row of each cell that joins several values.
  std::set<size_t> parts;  ///< The columns that are parts of others.

  /// The extension tells CSV from JSON and JSON Lines. If `wanted` names columns, others may be left empty.
  static Records read(const Path& path, const Row& wanted, size_t most_rows, Problems& problems);
};

}  // namespace throng

#include "multiwoz/table.hpp"

namespace throng::multiwoz {

Table::Table(const std::vector<Slots>& rows) {
  for (int row = 0; row < std::ssize(rows); ++row) {
    all_.push_back(row);
    for (const auto& [slot, value] : rows[row]) {
      Column& column = entry(columns_, slot);
      column.of_row.resize(rows.size(), Vocabulary::kAbsent);
      column.of_row[row] = column.values.add(value);
    }
  }
}

Venues Table::venues(const Rows& rows, std::string_view key) const {
  Venues result;
  const Column* column = lookup(columns_, key);
  if (column == nullptr) return result;
  std::vector<uint8_t> present(column->values.size());
  for (const int row : rows) {
    if (column->of_row[row] != Vocabulary::kAbsent) present[column->of_row[row]] = 1;
  }
  for (int venue = 0; venue < std::ssize(present); ++venue) {
    if (present[venue] != 0) result.push_back(venue);
  }
  return result;
}

}  // namespace throng::multiwoz

#pragma once

#include <cstdint>

#include "multiwoz/strings.hpp"
#include "text/vocabulary.hpp"

namespace throng::multiwoz {

/// The numbers of some venues, sorted. Trains that share an id are one venue.
using Venues = std::vector<int>;

/// A database table by columns. A filter tests each distinct value once, however many rows have it.
class Table {
 public:
  using Rows = std::vector<int>;

  Table() = default;
  explicit Table(const std::vector<Slots>& rows);

  [[nodiscard]] Rows all() const { return all_; }
  /// The distinct values of the column `key` in these rows.
  [[nodiscard]] Venues venues(const Rows& rows, std::string_view key) const;

  /// Keeps the rows that have this slot with a value that `accepts` accepts.
  template <class Accepts>
  void keep(Rows& rows, std::string_view slot, Accepts accepts) const {
    const Column* column = lookup(columns_, slot);
    if (column == nullptr) return rows.clear();
    enum Verdict : uint8_t { kUntested, kAccepted, kRefused };
    std::vector<Verdict> verdicts(column->values.size(), kUntested);
    std::erase_if(rows, [&](int row) {
      const int value = column->of_row[row];
      if (value == Vocabulary::kAbsent) return true;
      if (verdicts[value] == kUntested)
        verdicts[value] = accepts(column->values[value]) ? kAccepted : kRefused;
      return verdicts[value] == kRefused;
    });
  }

 private:
  struct Column {
    Vocabulary values;
    std::vector<int> of_row;
  };

  Rows all_;
  Ordered<Column> columns_;
};

}  // namespace throng::multiwoz

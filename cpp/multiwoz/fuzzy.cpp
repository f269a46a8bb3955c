#include "multiwoz/fuzzy.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

namespace throng::multiwoz {
namespace {

/// Whether 2 * common / length rounds to `percent` or more.
bool is_near(size_t common, size_t length, int percent) { return 400 * common >= (2 * percent - 1) * length; }

size_t common_letters(std::string_view a, std::string_view b) {
  std::array<int, 256> counts{};
  for (const unsigned char c : a) ++counts[c];
  return std::count_if(b.begin(), b.end(), [&counts](unsigned char c) { return counts[c]-- > 0; });
}

size_t longest_common_subsequence(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  for (const char c : a) {
    size_t diagonal = 0;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t above = row[j];
      row[j] = c == b[j - 1] ? diagonal + 1 : std::max(above, row[j - 1]);
      diagonal = above;
    }
  }
  return row.back();
}

/// The offsets in `longer` at which a cheapest edit lines letters of the two up, and that of their ends.
std::set<size_t> aligned_offsets(std::string_view shorter, std::string_view longer) {
  std::set<size_t> offsets{longer.size() - shorter.size()};
  for (; !shorter.empty() && shorter.front() == longer.front(); offsets.insert(0)) {
    shorter.remove_prefix(1);
    longer.remove_prefix(1);
  }
  while (!shorter.empty() && shorter.back() == longer.back()) {
    shorter.remove_suffix(1);
    longer.remove_suffix(1);
  }
  const size_t width = shorter.size() + 1;
  std::vector<size_t> distances((longer.size() + 1) * width);
  const auto at = [&](size_t row, size_t column) -> size_t& { return distances[row * width + column]; };
  for (size_t row = 0; row <= longer.size(); ++row) {
    for (size_t column = 0; column < width; ++column) {
      at(row, column) =
          row == 0 || column == 0
              ? row + column
              : std::min({at(row - 1, column) + 1, at(row, column - 1) + 1,
                          at(row - 1, column - 1) + (longer[row - 1] == shorter[column - 1] ? 0 : 1)});
    }
  }
  for (size_t row = longer.size(), column = shorter.size(); row > 0 && column > 0;) {
    if (at(row, column) > at(row, column - 1)) {
      --column;
      continue;
    }
    --row;
    if (at(row, column) < at(row, column - 1)) continue;
    --column;
    if (longer[row] == shorter[column]) offsets.insert(row - std::min(row, column));
  }
  return offsets;
}

}  // namespace

bool nearly_within(std::string_view a, std::string_view b, int percent) {
  if (a.empty() || b.empty()) return a == b;
  const std::string_view shorter = a.size() <= b.size() ? a : b;
  const std::string_view longer = a.size() <= b.size() ? b : a;
  // No window can do better than one made of just the letters that the two share.
  const size_t most = common_letters(shorter, longer);
  if (!is_near(most, shorter.size() + most, percent)) return false;
  for (const size_t offset : aligned_offsets(shorter, longer)) {
    const std::string_view window = longer.substr(offset, shorter.size());
    if (is_near(longest_common_subsequence(shorter, window), shorter.size() + window.size(), percent))
      return true;
  }
  return false;
}

}  // namespace throng::multiwoz

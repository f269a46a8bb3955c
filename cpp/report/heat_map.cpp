#include "report/heat_map.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"

namespace throng {
namespace {

using Anchor = Drawing::Anchor;

constexpr double kTop = 26;
constexpr double kSmall = 11.0 / 13;  ///< The size of an aside's letters, to that of the others.

double value_of(const Cell& cell) {
  return cell.numbers.empty() ? std::nan("") : cell.numbers.front().second;
}

/// From pale at 0 to deep blue at 1.
std::string colour_at(double depth) {
  const auto mix = [&](double pale, double deep) { return std::lround(std::lerp(pale, deep, depth)); };
  return fmt::format("#{:02x}{:02x}{:02x}", mix(236, 18), mix(244, 78), mix(251, 150));
}

}  // namespace

Drawing draw_heat_map(const ReportTable& table) {
  require(!table.header.empty(), "the heat map \"{}\" has no columns", table.title);
  std::vector<std::string> names;
  std::vector<std::string> asides;
  double low = 100;
  double high = 0;
  for (const std::vector<Cell>& row : table.rows) {
    require(row.size() == table.header.size(),
            "a row of the heat map \"{}\" has {} cells, and its header has {}", table.title, row.size(),
            table.header.size());
    names.push_back(row.front().text);
    for (const Cell& cell : row) {
      if (!cell.asides.empty()) asides.push_back(cell.asides.front());
      if (!std::isfinite(value_of(cell))) continue;
      low = std::min(low, value_of(cell));
      high = std::max(high, value_of(cell));
    }
  }
  const double span = std::max(high - low, 20.0);
  const double room = widest(names, 240);
  const double left = room + 12;
  const double width = std::max({widest({table.header.begin() + 1, table.header.end()}, 120) + 4,
                                 widest(asides, 120) * kSmall + 4, 52.0});
  const double height = asides.empty() ? 28 : 38;

  Drawing drawing{table.title, left + width * static_cast<double>(table.header.size() - 1) + 2,
                  kTop + height * static_cast<double>(table.rows.size()) + 4};
  for (size_t row = 0; row < names.size(); ++row)
    drawing.text(left - 8, kTop + height * (static_cast<double>(row) + 0.5) + 4, names[row], Anchor::kEnd,
                 room);
  for (size_t column = 1; column < table.header.size(); ++column) {
    const double x = left + width * static_cast<double>(column - 1);
    drawing.text(x + width / 2, kTop - 8, table.header[column], Anchor::kMiddle, width);
    for (size_t row = 0; row < names.size(); ++row) {
      const Cell& cell = table.rows[row][column];
      if (!std::isfinite(value_of(cell))) continue;
      const double y = kTop + height * static_cast<double>(row);
      const double depth = 1 - (high - value_of(cell)) / span;
      // Black and white have the same contrast at this depth.
      const std::string ink = depth > 0.72 ? R"(fill="#fff")" : R"(fill="#000")";
      drawing.elements += fmt::format("<path fill=\"{}\" d=\"M{:.1f},{:.1f}h{}v{}h-{}Z\"/>\n",
                                      colour_at(depth), x + 1, y + 1, width - 2, height - 2, width - 2);
      drawing.text(x + width / 2, y + (cell.asides.empty() ? height / 2 + 4 : 17),
                   fmt::format("{:.1f}", value_of(cell)), Anchor::kMiddle, width, ink);
      if (!cell.asides.empty())
        drawing.text(x + width / 2, y + 31, cell.asides.front(), Anchor::kMiddle, width / kSmall,
                     ink + R"( font-size="11")");
    }
  }
  return drawing;
}

}  // namespace throng

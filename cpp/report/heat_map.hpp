#pragma once

#include "report/drawing.hpp"
#include "report/table.hpp"

namespace throng {

/// Draws a table of percentages whose first column names the rows. A cell shows its first number, which sets
/// its colour, above its first aside. The colours span the table's own range, or 20 points if that is
/// narrower.
Drawing draw_heat_map(const ReportTable& table);

}  // namespace throng

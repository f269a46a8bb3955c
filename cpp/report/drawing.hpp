// What all figures share: their frame, text, colours and legend.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace throng {

/// SVG elements in a box of pixels. Text and rules take the colour of their surroundings.
struct Drawing {
  std::string title;
  double width = 0;
  double height = 0;
  std::string elements = {};

  enum class Anchor { kStart, kMiddle, kEnd };
  /// Text that is wider than `room` is cut short, and shown whole under the pointer.
  void text(double x, double y, std::string_view words, Anchor anchor, double room,
            std::string_view attributes = "");
  /// A faint line along an SVG path.
  void rule(std::string_view path);

  enum class Swatch { kLine, kArea };
  /// Adds rows at the bottom that name the series, less those with no name.
  void legend(const std::vector<std::string>& names, Swatch swatch);

  /// A `figure` element for a page.
  [[nodiscard]] std::string html() const;
  /// A file of its own, with the title and any caveat on top, for light and dark screens.
  [[nodiscard]] std::string svg(const std::string& caveat) const;
};

/// Two figures of this width stand side by side on a desktop, and one can be read on a phone.
constexpr double kFigureWidth = 480;

/// A generous estimate, in pixels.
double text_width(std::string_view text);
/// That of the widest, but at most `room`.
double widest(const std::vector<std::string>& texts, double room);

/// The attributes that tell the lines, or the areas, of a figure apart.
std::string line_style(size_t series);
std::string area_style(size_t series);

}  // namespace throng

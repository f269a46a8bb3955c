#include "data/sweep.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <charconv>
#include <cmath>
#include <sstream>

#include "core/error.hpp"
#include "data/toml_text.hpp"

// NOLINTBEGIN(misc-no-recursion): TOML is a tree
namespace throng {
namespace {

constexpr const char* kSweep = "sweep";

using Texts = Settings::Texts;
using Axis = std::vector<Sweep::Choices>;

std::string below(const std::string& section, std::string_view key) {
  return fmt::format("{}{}{}", section, section.empty() ? "" : ".", key);
}

/// On one line. TOML and JSON differ there only in what follows a key.
std::string inline_text(const toml::node& node, char after_key) {
  Texts parts;
  if (const toml::table* table = node.as_table()) {
    for (const auto& [key, value] : *table) {
      parts.push_back(inline_text(toml::value(std::string(key.str())), after_key) + after_key +
                      inline_text(value, after_key));
    }
    return fmt::format("{{{}}}", fmt::join(parts, ", "));
  }
  if (const toml::array* list = node.as_array()) {
    for (const toml::node& value : *list) parts.push_back(inline_text(value, after_key));
    return fmt::format("[{}]", fmt::join(parts, ", "));
  }
  return as_toml(node);
}

Texts split(const std::string& text, char separator) {
  Texts parts;
  std::istringstream in(text + separator);
  for (std::string part; std::getline(in >> std::ws, part, separator);)
    parts.push_back(part.substr(0, part.find_last_not_of(' ') + 1));
  return parts;
}

template <class Number>
bool read_number(const std::string& text, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() &&
         std::isfinite(static_cast<double>(number));
}

double to_digits(double value, int digits) {
  read_number(fmt::format("{:.{}g}", value, digits), value);
  return value;
}

/// `parts` are the scale, the two ends and the number of points.
toml::array range_of(const Texts& parts, const Settings& place) {
  const bool logarithmic = parts.front() == "log";
  double from = 0;
  double to = 0;
  int64_t points = 0;
  if (parts.size() != 4 || !read_number(parts[1], from) || !read_number(parts[2], to) ||
      !read_number(parts[3], points))
    place.reject(kSweep,
                 fmt::format("must be of the form {0}:FROM:TO:POINTS, such as {0}:0.1:10:3", parts.front()));
  if (points < 2 || points > Sweep::kMostPoints)
    place.reject(kSweep, fmt::format("must have 2 to {} points, not {}", Sweep::kMostPoints, points));
  if (logarithmic && (from <= 0 || to <= 0))
    place.reject(kSweep, "must have ends above zero, as it is logarithmic");

  constexpr double kLargestExact = 1e15;
  const bool whole_ends = (parts[1] + parts[2]).find_first_of(".eE") == std::string::npos;
  toml::array values;
  for (int64_t point = 0; point < points; ++point) {
    const auto before = static_cast<double>(point);
    const auto after = static_cast<double>(points - 1 - point);
    // Rounding gives 0.3 and 64, not their neighbours.
    double value = to_digits(logarithmic ? from * std::pow(to / from, before / (before + after))
                                         : (from * after + to * before) / (before + after),
                             14);
    const bool whole = value == std::round(value) && std::abs(value) < kLargestExact;
    if (!whole && before * after > 0) value = to_digits(value, logarithmic ? 6 : 12);
    if (whole && whole_ends) {
      values.push_back(static_cast<int64_t>(value));
    } else {
      values.push_back(value);
    }
  }
  return values;
}

toml::array values_of(const toml::node& node, const Settings& place) {
  if (node.is_array()) return *node.as_array();
  if (node.is_table()) place.reject(kSweep, "must be a list of values, or a range such as \"log:0.1:10:3\"");
  toml::array values;
  if (!node.is_string()) {
    node.visit([&](const auto& value) { values.push_back(value); });
    return values;
  }
  const std::string& text = node.as_string()->get();
  if (text.starts_with("linear:") || text.starts_with("log:")) return range_of(split(text, ':'), place);
  for (const std::string& part : split(text, ',')) {
    if (part.empty()) place.reject(kSweep, "has an empty value");
    try {
      toml::parse("value = " + part).get("value")->visit([&](const auto& value) { values.push_back(value); });
    } catch (const toml::parse_error&) {
      values.push_back(part);
    }
  }
  return values;
}

/// A table sets each of the keys in it.
void add_choices(const std::string& key, const toml::node& value, Sweep::Choices& choices) {
  if (const toml::table* table = value.as_table()) {
    for (const auto& [name, inner] : *table) {
      require(name != kSweep, "{} is swept inside another sweep's values", key);
      add_choices(below(key, name.str()), inner, choices);
    }
  } else {
    choices.push_back({key, inline_text(value, '='), inline_text(value, ':')});
  }
}

/// Returns whether a whole section is swept. It takes the sweeps of those out of `table`.
bool find_axes(toml::table& table, const std::string& key, const Settings& place, std::vector<Axis>& axes) {
  bool sections = false;
  if (const toml::node* swept = table.get(kSweep)) {
    const toml::array values = values_of(*swept, place);
    if (values.empty()) place.reject(kSweep, "has no values");
    sections = values.is_array_of_tables();
    if (!sections && (key.empty() || table.size() > 1))
      place.reject(
          kSweep,
          "must be a list of tables, as it is of a whole section. To sweep one setting, use KEY.sweep");
    Axis& axis = axes.emplace_back();
    for (const toml::node& value : values) add_choices(key, value, axis.emplace_back());
    if (sections) table.erase(kSweep);
  }
  for (auto&& [name, node] : table) {
    const std::string own(name.str());
    if (node.is_table())
      sections = find_axes(*node.as_table(), below(key, own), place.section(own), axes) || sections;
  }
  return sections;
}

bool has_sweep(const toml::table& table) {
  for (const auto& [name, node] : table) {
    if (name == kSweep || (node.is_table() && has_sweep(*node.as_table()))) return true;
  }
  return false;
}

}  // namespace

Sweep::Sweep(const Path& config, const std::vector<std::string>& overrides)
    : origin_(config), file_(read_text(config)), overrides_(overrides) {
  const Settings settings = unswept();
  const std::string text = settings.resolved();
  if (text.find(kSweep) == std::string::npos) return;
  toml::table root = toml::parse(text);
  if (find_axes(root, "", settings, axes_)) {
    rest_.emplace();
    for (const auto& [key, node] : root)
      rest_->push_back(fmt::format("{}={}", key.str(), inline_text(node, '=')));
  }
  double points = 1;
  for (const Axis& axis : axes_) points *= static_cast<double>(axis.size());
  require(points <= kMostPoints,
          "the sweep has {:.0f} points, and the limit is {}. Seeds need no points: set `seeds`", points,
          kMostPoints);
}

bool Sweep::is_in(const Settings& config) { return has_sweep(toml::parse(config.resolved())); }

Settings Sweep::unswept() const {
  Settings settings = Settings::parse(file_, origin_);
  for (const std::string& assignment : overrides_) settings.assign(assignment);
  return settings;
}

int Sweep::size() const {
  size_t points = 1;
  for (const Axis& axis : axes_) points *= axis.size();
  return static_cast<int>(points);
}

Sweep::Choices Sweep::choices(int point) const {
  Choices choices;
  size_t stride = size();
  for (const Axis& axis : axes_) {
    stride /= axis.size();
    const Choices& own = axis[point / stride % axis.size()];
    choices.insert(choices.end(), own.begin(), own.end());
  }
  return choices;
}

Settings Sweep::settings(int point) const {
  Settings settings = rest_ ? Settings::parse("", origin_) : unswept();
  for (const std::string& assignment : rest_.value_or(Texts())) settings.assign(assignment);
  for (const Choice& choice : choices(point)) settings.assign(choice.key + '=' + choice.toml);
  return settings;
}

}  // namespace throng
// NOLINTEND(misc-no-recursion)

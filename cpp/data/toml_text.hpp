#pragma once

#include <fmt/format.h>
#include <toml++/toml.h>

#include <sstream>
#include <string>

namespace throng {

inline std::string as_toml(const toml::node& node) {
  if (const auto* real = node.as_floating_point()) {
    // toml++ would print 0.1 with seventeen digits.
    const std::string shortest = fmt::format("{}", real->get());
    return shortest.find_first_of(".en") == std::string::npos ? shortest + ".0" : shortest;
  }
  std::ostringstream out;
  out << toml::toml_formatter(node, toml::format_flags::allow_unicode_strings);
  return out.str();
}

}  // namespace throng

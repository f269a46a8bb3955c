// What commands and configs call the systems that need no training.
#pragma once

#include <optional>
#include <string_view>

#include "multidomain/systems.hpp"

namespace throng::multidomain {

inline std::optional<Script> script_named(std::string_view name) {
  if (name == "rule") return Script::kRule;
  if (name == "tell-all") return Script::kTellAll;
  if (name == "random") return Script::kRandom;
  return std::nullopt;
}

}  // namespace throng::multidomain

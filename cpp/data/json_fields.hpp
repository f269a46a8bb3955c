#pragma once

#include <nlohmann/json.hpp>

#include "data/json.hpp"

/// Defines `to_json` and `from_json` for a struct. The library's own macros are for its unordered JSON only.
#define THRONG_JSON_FIELDS(Type, ...)                                          \
  void to_json(Json& json, const Type& value) {                                \
    Json& nlohmann_json_j = json;                                              \
    const auto& nlohmann_json_t = value;                                       \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__))   \
  }                                                                            \
  void from_json(const Json& json, Type& value) {                              \
    const Json& nlohmann_json_j = json;                                        \
    auto& nlohmann_json_t = value;                                             \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM, __VA_ARGS__)) \
  }

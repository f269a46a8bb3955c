#pragma once

#include <nlohmann/json_fwd.hpp>

#include "data/files.hpp"

namespace throng {

/// Objects keep the order in which their keys were added.
using Json = nlohmann::ordered_json;

/// `origin` names the text in error messages.
Json parse_json(std::string_view text, const std::string& origin);
Json read_json(const Path& path);

}  // namespace throng

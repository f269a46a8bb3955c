#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace throng {

/// A JSON object that takes seconds to derive, kept in the cache folder under `name` and a hash of `recipe`.
/// A damaged copy is derived again.
nlohmann::json cached_object(const std::string& name, const std::string& recipe,
                             const std::function<nlohmann::json()>& derive);

}  // namespace throng

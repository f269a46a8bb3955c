#include "data/object_cache.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "data/folders.hpp"

namespace throng {

nlohmann::json cached_object(const std::string& name, const std::string& recipe,
                             const std::function<nlohmann::json()>& derive) {
  const Path path =
      cache_folder() / "derived" / fmt::format("{}-{}.json", name, sha256(recipe).substr(0, 16));
  if (std::filesystem::exists(path)) {
    auto object = nlohmann::json::parse(read_bytes(path), nullptr, false);
    if (object.is_object()) return object;
  }
  nlohmann::json object = derive();
  write_atomically(path, object.dump());
  return object;
}

}  // namespace throng

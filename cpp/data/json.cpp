#include "data/json.hpp"

#include <nlohmann/json.hpp>

#include "core/error.hpp"

namespace throng {

Json parse_json(std::string_view text, const std::string& origin) {
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail("{} is not valid JSON: {}", origin, message.substr(message.find("] ") + 2));
  }
}

Json read_json(const Path& path) { return parse_json(read_text(path), path.string()); }

}  // namespace throng

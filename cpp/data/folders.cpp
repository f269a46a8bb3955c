#include "data/folders.hpp"

#include <cstdlib>

#include "core/error.hpp"
#include "data/shipped.hpp"

namespace throng {

std::string from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Path user_cache_folder(const char* alternative) {
  if (Path cache = from_environment("XDG_CACHE_HOME"); !cache.empty()) return cache;
  const Path home = from_environment("HOME");
  require(!home.empty(), "there is no cache folder: set {} or HOME", alternative);
  return home / ".cache";
}

Path cache_folder() {
  const Path set = from_environment("THRONG_CACHE");
  return set.empty() ? user_cache_folder("THRONG_CACHE") / "throng" : set;
}

Path data_folder(const Path& given) {
  if (!given.empty()) return given;
  const Path set = from_environment("THRONG_DATA");
  return set.empty() ? cache_folder() / "data" : set;
}

Path tasks_folder() {
  const Path set = from_environment("THRONG_TASKS");
  return set.empty() ? shipped_folder() / "tasks" : set;
}

}  // namespace throng

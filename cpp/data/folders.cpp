#include "data/folders.hpp"

#include <cstdlib>

#include "core/error.hpp"

namespace throng {
namespace {

Path from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

Path cache_folder() {
  if (Path own = from_environment("THRONG_CACHE"); !own.empty()) return own;
  if (const Path cache = from_environment("XDG_CACHE_HOME"); !cache.empty()) return cache / "throng";
  const Path home = from_environment("HOME");
  require(!home.empty(), "there is no cache folder: set THRONG_CACHE or HOME");
  return home / ".cache" / "throng";
}

Path data_folder(const Path& given) {
  if (!given.empty()) return given;
  const Path set = from_environment("THRONG_DATA");
  return set.empty() ? cache_folder() / "data" : set;
}

Path tasks_folder() {
  const Path set = from_environment("THRONG_TASKS");
  return set.empty() ? Path(THRONG_TASKS_DIR) : set;
}

}  // namespace throng

#include "data/shipped.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <set>

#include "core/error.hpp"

namespace throng {
namespace {

namespace fs = std::filesystem;

/// The shared library that holds this code; empty if the program itself does.
Path own_library() {
  static const char marker = 0;
  Dl_info symbol{};
  link_map* object = nullptr;
  const bool found = dladdr1(&marker, &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) != 0;
  return found ? object->l_name : "";
}

Path search_for_shipped_folder() {
  const Path library = own_library();
  std::error_code ignored;
  const Path binary = fs::canonical(library.empty() ? "/proc/self/exe" : library, ignored);
  // A build tree may lie inside a prefix that holds another version's files.
  if (binary.string().starts_with(fs::weakly_canonical(THRONG_BINARY_DIR, ignored).string() + "/"))
    return THRONG_SOURCE_DIR;
  // From `bin` the prefix is one level up, and from `lib/python3.11/site-packages/throng` four.
  Path prefix = binary.parent_path();
  for (int levels = library.empty() ? 1 : 4; levels > 0; --levels) {
    prefix = prefix.parent_path();
    if (fs::is_directory(prefix / "share/throng/tasks", ignored)) return prefix / "share/throng";
  }
  return THRONG_SOURCE_DIR;
}

std::set<std::string> config_names(const Path& folder) {
  std::set<std::string> names;
  std::error_code ignored;
  for (const Path& file : fs::recursive_directory_iterator(folder, ignored)) {
    if (file.extension() == ".toml") names.insert(file.lexically_relative(folder).replace_extension());
  }
  return names;
}

}  // namespace

Path shipped_folder() {
  static const Path folder = search_for_shipped_folder();
  return folder;
}

Path find_config(const Path& name) {
  if (fs::exists(name) && !fs::is_directory(name)) return name;
  const Path folder = shipped_folder() / "configs";
  const std::set<std::string> names = config_names(folder);
  for (const std::string& known : names) {
    const std::string file = known + ".toml";
    if (name == known || name == file || name == "configs/" + file) return folder / file;
  }
  fail("{} is neither a file nor one of the configs in {}: {}", name.string(), folder.string(),
       fmt::join(names, ", "));
}

}  // namespace throng

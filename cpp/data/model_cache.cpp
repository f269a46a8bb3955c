#include "data/model_cache.hpp"

#include <unistd.h>

#include "core/error.hpp"
#include "data/folders.hpp"

namespace throng {

Path derived_folder(const std::string& name) {
  Path folder = cache_folder() / "derived" / name;
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  require(!error && access(folder.c_str(), W_OK) == 0,
          "cannot write to {}; set THRONG_CACHE to another folder", folder.string());
  return folder;
}

TensorFile cached_model(const std::string& name, const std::string& recipe,
                        const std::function<void(const Path&)>& train_and_save,
                        const std::function<TensorFile(const Path&)>& load) {
  const Path path =
      cache_folder() / "models" / fmt::format("{}-{}.safetensors", name, sha256(recipe).substr(0, 16));
  if (!std::filesystem::exists(path)) {
    std::filesystem::create_directories(
        path.parent_path());  // An unwritable cache fails before the training.
    train_and_save(path);
  }
  try {
    return load(path);
  } catch (const Error& error) {
    fail("{}; delete it to have it trained again", error.what());
  }
}

}  // namespace throng

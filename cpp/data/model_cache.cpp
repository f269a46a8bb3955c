#include "data/model_cache.hpp"

#include <unistd.h>

#include "core/error.hpp"
#include "data/folders.hpp"
#include "data/trained.hpp"

namespace throng {
namespace {

thread_local bool training_allowed = true;
struct Untrained : std::exception {};

}  // namespace

bool needs_no_training(const std::function<void()>& load) {
  struct Ban {
    bool before = std::exchange(training_allowed, false);
    ~Ban() { training_allowed = before; }
  };
  const Ban ban;
  try {
    load();
    return true;
  } catch (const Untrained&) {
    return false;
  }
}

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
    if (!training_allowed) throw Untrained();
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

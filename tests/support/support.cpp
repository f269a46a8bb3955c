#include "support/support.hpp"

#include <cstdlib>

#include "data/folders.hpp"

namespace throng::testing {
namespace {

/// Keeps what tests derive or train out of the user's cache folder.
class PrivateCache : public ::testing::Environment {
  void SetUp() override {
    setenv("THRONG_DATA", data_folder({}).c_str(), 1);
    setenv("THRONG_CACHE", (build_folder() / "test-cache").c_str(), 1);
  }
};

const auto* const kPrivateCache = ::testing::AddGlobalTestEnvironment(new PrivateCache);

}  // namespace

TempFolder::TempFolder() {
  std::string pattern = (std::filesystem::temp_directory_path() / "throng-XXXXXX").string();
  require(mkdtemp(pattern.data()) != nullptr, "cannot make a temporary folder");
  path_ = pattern;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Path TempFolder::write(const std::string& name, const std::string& contents) const {
  write_atomically(path_ / name, contents);
  return path_ / name;
}

Backend& cpu_backend() {
  static const auto backend = make_backend(Device::kCpu);
  return *backend;
}

Backend* cuda_backend() {
  static const auto backend = make_backend(Device::kAuto);
  return backend->device() == Device::kCuda ? backend.get() : nullptr;
}

Path source_folder() { return THRONG_SOURCE_DIR; }
Path build_folder() { return THRONG_BINARY_DIR; }
Path data_path(const std::string& relative) { return data_folder({}) / relative; }

}  // namespace throng::testing

#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "core/backend.hpp"
#include "core/error.hpp"
#include "data/files.hpp"

namespace throng::testing {

/// A folder that is removed with its contents.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] Path operator/(const std::string& name) const { return path_ / name; }
  /// Writes a file and returns its path.
  [[nodiscard]] Path write(const std::string& name, const std::string& contents) const;

 private:
  Path path_;
};

Backend& cpu_backend();
/// Null where there is no GPU.
Backend* cuda_backend();

Path source_folder();
Path build_folder();
/// A file or folder among the downloaded corpora; it may not exist.
Path data_path(const std::string& relative = "");

}  // namespace throng::testing

/// Starts a test that needs a GPU. Such a test has "Cuda" in its name.
#define SKIP_WITHOUT_CUDA() \
  if (::throng::testing::cuda_backend() == nullptr) GTEST_SKIP() << "needs a GPU"

#define SKIP_WITHOUT_DATA(relative)                                     \
  if (!std::filesystem::exists(::throng::testing::data_path(relative))) \
  GTEST_SKIP() << "needs " << (relative) << ": run `throng data fetch` or set THRONG_DATA"

/// Expects an `Error` whose message contains `text`.
#define EXPECT_FAILS_WITH(expression, text) \
  EXPECT_THAT([&] { (void)(expression); },  \
              ::testing::ThrowsMessage<::throng::Error>(::testing::HasSubstr(text)))

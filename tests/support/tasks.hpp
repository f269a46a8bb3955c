#pragma once

#include "data/safetensors.hpp"
#include "dialogue/dialogue.hpp"
#include "dialogue/task.hpp"
#include "support/support.hpp"

namespace throng::testing {

const Task& sample_task();
/// Trained on the CPU, and cached.
const TensorFile& sample_classifier();

/// A copy of the sample task to change.
class EditedTask {
 public:
  EditedTask();

  /// Replaces the first `from` in a file, which must hold it.
  EditedTask& replace(const std::string& file, const std::string& from, const std::string& to);
  EditedTask& write(const std::string& file, const std::string& contents);
  [[nodiscard]] Task load() const { return Task::load(folder_.path().string(), {}); }
  [[nodiscard]] const Path& path() const { return folder_.path(); }

 private:
  TempFolder folder_;
};

/// The delexicalised text and then each slot found, as in "a value_size room | size=small".
std::string extract(Task& task, const std::string& text);

}  // namespace throng::testing

#define SKIP_WITHOUT_RESTAURANT()  \
  SKIP_WITHOUT_DATA("restaurant"); \
  SKIP_WITHOUT_DATA("multiwoz21/MultiWOZ_2.1.zip")

#pragma once

#include <functional>
#include <string>
#include <unordered_set>
#include <vector>

#include "core/error.hpp"
#include "data/settings.hpp"

namespace throng {

/// What is wrong with a user's files. An error stops them from being used. A warning does not, and marks what
/// would give other results than the user expects. Each message names its file and place, and is kept once.
class Problems {
 public:
  enum class Mode { kThrowFirstError, kCollect };

  explicit Problems(Mode mode = Mode::kThrowFirstError) : mode_(mode) {}

  template <class... Args>
  void error(fmt::format_string<Args...> format, Args&&... args) {
    add_error(fmt::format(format, std::forward<Args>(args)...));
  }
  template <class... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) {
    add(warnings_, fmt::format(format, std::forward<Args>(args)...));
  }

  /// Runs `step`, takes an `Error` that it throws as an error, and returns whether it threw none.
  bool attempt(const std::function<void()>& step);
  /// Likewise for reading one section. One that fails is dropped, so that its unread keys are not reported.
  bool attempt_section(Settings parent, const std::string& key,
                       const std::function<void(const Settings&)>& read);
  /// An error for each key that nothing has read.
  void check_keys(const Settings& settings);

  /// False where warnings are thrown away, and so not worth looking for.
  [[nodiscard]] bool collects() const { return mode_ == Mode::kCollect; }
  [[nodiscard]] const std::vector<std::string>& errors() const { return errors_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void add_error(const std::string& message);
  void add(std::vector<std::string>& list, const std::string& message);

  Mode mode_;
  std::vector<std::string> errors_;
  std::vector<std::string> warnings_;
  std::unordered_set<std::string> seen_;
};

}  // namespace throng

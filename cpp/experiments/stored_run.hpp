#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "data/json.hpp"

namespace throng {

/// What a finished run left behind, for reading.
class StoredRun {
 public:
  /// `path` is a run folder, or a results file under any name.
  explicit StoredRun(const Path& path);

  [[nodiscard]] const Json& results() const { return *results_; }
  [[nodiscard]] const std::string& experiment() const { return experiment_; }
  [[nodiscard]] const Path& results_file() const { return results_file_; }
  [[nodiscard]] Path folder() const { return results_file_.parent_path(); }
  /// False for results that are not beside their config and metrics. The next three then give nothing.
  [[nodiscard]] bool is_whole() const { return whole_; }

  [[nodiscard]] std::string config() const;
  /// The config's values as TOML, under keys such as `learner.batch`.
  [[nodiscard]] std::map<std::string, std::string> settings() const;
  /// Visits each line of `metrics.jsonl`. If the visitor finds one damaged, the error names it.
  void for_each_metric(const std::function<void(const Json&)>& visit) const;

 private:
  Path results_file_;
  std::shared_ptr<const Json> results_;
  std::string experiment_;
  bool whole_ = false;
};

/// Calls `read`, and turns a key that it misses in JSON, or a value of another type, into an `Error`.
void blame_damage_on(const std::string& origin, const std::function<void()>& read);

}  // namespace throng

#pragma once

#include "data/sweep.hpp"
#include "experiments/experiment.hpp"
#include "experiments/launch.hpp"

namespace throng {

/// The experiments that a request asks for, with their settings checked: one, unless it is a sweep. Each has
/// a run folder of its own, so any of them can be run by another process.
class Points {
 public:
  static constexpr const char* kFolder = "points";
  /// Each point that is in training holds its folder open.
  static constexpr size_t kMostInAGroup = 256;

  struct Point {
    std::string name;
    Sweep::Choices choices;
    std::string config;  ///< Resolved.
    Path folder;         ///< Empty if the request has no `out`.

    [[nodiscard]] bool finished() const { return !folder.empty() && exists(folder / RunFolder::kResults); }
  };
  using Group = std::vector<int>;

  /// `request` must outlive it.
  explicit Points(const RunRequest& request);

  [[nodiscard]] const RunRequest& request() const { return request_; }
  [[nodiscard]] bool is_sweep() const { return sweep_.varies(); }
  [[nodiscard]] const std::vector<Point>& all() const { return points_; }
  /// What `config.toml` holds in the request's folder.
  [[nodiscard]] std::string config() const { return is_sweep() ? sweep_.text() : points_.front().config; }
  /// Fails, without writing, if the request's folder or a point's holds something else.
  void check_folders() const;

  [[nodiscard]] Group unfinished() const;
  /// Divides these points into groups that each train as one population.
  [[nodiscard]] std::vector<Group> groups(const Group& points) const;
  /// One experiment for the whole of a group.
  [[nodiscard]] std::unique_ptr<Experiment> experiment(const Group& group) const;
  /// Runs a group, unless it is finished.
  void run(Backend& backend, const Group& group) const;

  /// In a sweep, adds the point's name to any `Error` from `work`.
  void blame(int point, const std::function<void()>& work) const;

 private:
  const RunRequest& request_;
  Sweep sweep_;
  std::vector<Point> points_;
};

}  // namespace throng

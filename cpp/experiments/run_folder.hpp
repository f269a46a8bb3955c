#pragma once

#include <memory>
#include <string>

#include "data/files.hpp"
#include "data/json.hpp"

namespace throng {

class Board;  // experiments/board.hpp
struct BoardLayout;

/// The folder that an experiment writes, locked against other processes while this object lives.
class RunFolder {
 public:
  static constexpr const char* kConfig = "config.toml";
  static constexpr const char* kMetrics = "metrics.jsonl";
  static constexpr const char* kResults = "results.json";
  static constexpr const char* kState = "checkpoints/state.safetensors";
  static constexpr const char* kBoard = "tensorboard";

  /// Without `resume` the folder must be absent or empty. With it, a folder that holds a run must have been
  /// started with the same resolved `config`.
  RunFolder(Path path, const std::string& config, bool resume);
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  ~RunFolder();

  /// Fails, without writing, if the constructor would refuse what the folder holds.
  static void check(const Path& path, const std::string& config, bool resume);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] Path checkpoint(const std::string& name) const { return path_ / "checkpoints" / name; }
  /// The folder of one run's policies.
  [[nodiscard]] Path policies(std::string strategy, int64_t seed) const;
  /// Where an unfinished run keeps all that it needs to go on. `finish` removes it.
  [[nodiscard]] Path state_file() const { return path_ / kState; }
  [[nodiscard]] Path metrics_file() const { return path_ / kMetrics; }
  [[nodiscard]] Path results_file() const { return path_ / kResults; }
  [[nodiscard]] bool finished() const { return std::filesystem::exists(results_file()); }

  /// Shows the metrics on a board too. It comes before any of the next three.
  Board& track(const BoardLayout& layout);
  /// Adds a line to `metrics.jsonl`; it reaches the disk at the next flush.
  void log(const Json& line);
  /// Returns the length of `metrics.jsonl`, for a saved state to record.
  size_t flush_metrics();
  /// Drops what was logged after the flush that returned `length`.
  void rewind_metrics(size_t length);

  /// Writes `results.json`, which marks the run as finished. Its report is then made from the stored files.
  void finish(const Json& results);

 private:
  void claim(const std::string& config, bool resume);

  Path path_;
  int lock_ = -1;
  size_t metrics_length_ = 0;
  std::string unwritten_;
  std::unique_ptr<Board> board_;
};

}  // namespace throng

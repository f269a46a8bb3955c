// Lines of metrics as curves for TensorBoard.
#pragma once

#include <map>
#include <optional>

#include "core/progress.hpp"
#include "data/event_file.hpp"
#include "data/json.hpp"

namespace throng {

struct BoardLayout {
  Path folder;
  std::string step_key = "step";
  /// Unless empty, each text under this key has a folder of its own, which TensorBoard shows as a run.
  std::string series_key = {};
  /// If there are several, each has one line, with its `seed`, at every step of a series.
  int seeds = 1;
  int64_t first_seed = 0;
};

/// Every other number in a line is a scalar, tagged with its path, such as `success/formal`. Of several seeds
/// it shows the mean and the deviation, once all have reached the step, and the first few seeds themselves.
class Board {
 public:
  static constexpr int kSeedsShown = 4;

  explicit Board(BoardLayout layout);

  void add(const Json& line);
  /// On a new board, adds and writes the lines in the first `length` bytes of a file.
  void replay(const Path& metrics, size_t length);
  /// The first call also removes what an earlier process wrote beyond the lines added so far.
  void write();
  /// At most once a second. It is cheap enough to call at every step.
  void write_if_due();

 private:
  struct Spread {
    int count = 0;
    double mean = 0;
    double squares = 0;  ///< Of the differences from the mean.
  };
  struct Step {
    int seeds = 0;
    std::map<std::string, Spread> by_tag;
  };
  struct Series {
    explicit Series(const Path& folder) : file(folder) {}
    EventFile file;
    std::map<int64_t, Step> waiting;
  };

  Series& series_in(const Path& folder);
  void summarise(Series& series, int64_t step, const EventFile::Scalars& scalars) const;

  BoardLayout layout_;
  std::map<Path, Series> series_;
  std::optional<Stopwatch> since_written_;
};

}  // namespace throng

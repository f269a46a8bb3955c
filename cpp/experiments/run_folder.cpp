#include "experiments/run_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <nlohmann/json.hpp>
#include <sstream>
#include <vector>

#include "core/error.hpp"
#include "data/sweep.hpp"
#include "experiments/board.hpp"
#include "experiments/experiment.hpp"
#include "text/regex.hpp"

namespace throng {
namespace fs = std::filesystem;
namespace {

void require_same_config(const Path& file, const std::string& config) {
  if (read_bytes(file) == config) return;
  // Reading it fills in the settings that were added since it was written.
  const Settings stored = Settings::load(file);
  if (!Sweep::is_in(stored)) make_experiment(stored);
  std::istringstream before(stored.resolved());
  std::istringstream now(config);
  while (before || now) {
    std::string old_line;
    std::string new_line;
    std::getline(before, old_line);
    std::getline(now, new_line);
    require(old_line == new_line,
            "cannot resume with other settings: {} has `{}` where this command has `{}`", file.string(),
            old_line, new_line);
  }
}

/// Removes what a killed process left of the files that it was writing.
void remove_partial_files(const Path& folder) {
  const Regex partial(R"(\.\d+-\d+\.partial$)");
  std::vector<Path> leftovers;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.path().extension() == ".partial" && partial.contains_match(entry.path().filename().string())) {
      leftovers.push_back(entry.path());
    }
  }
  for (const Path& path : leftovers) fs::remove(path);
}

}  // namespace

RunFolder::RunFolder(Path path, const std::string& config, bool resume) : path_(std::move(path)) {
  std::error_code error;
  fs::create_directories(path_, error);
  require(!error, "cannot make the run folder {}: {}", path_.string(), error.message());
  lock_ = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  require(lock_ >= 0, "cannot open the run folder {}: {}", path_.string(), std::strerror(errno));
  try {
    claim(config, resume);
  } catch (...) {
    close(lock_);
    throw;
  }
}

RunFolder::~RunFolder() { close(lock_); }

void RunFolder::check(const Path& path, const std::string& config, bool resume) {
  if (!fs::exists(path)) return;
  require(fs::is_directory(path), "{} is not a folder: choose another --out", path.string());
  const Path config_file = path / kConfig;
  if (resume && fs::exists(config_file)) return require_same_config(config_file, config);
  for (const auto& entry : fs::directory_iterator(path)) {
    require(entry.path().extension() == ".partial", "{} is not empty: choose another --out{}", path.string(),
            fs::exists(config_file) ? ", or add --resume to go on with that run" : "");
  }
}

void RunFolder::claim(const std::string& config, bool resume) {
  // Some network file systems have no locks; only a lock that another process holds is an obstacle.
  const bool taken = flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  require(!taken, "another process is writing to {}", path_.string());
  check(path_, config, resume);
  if (fs::exists(path_ / kConfig)) {
    remove_partial_files(path_);
  } else {
    write_atomically(path_ / kConfig, config);
  }
}

Path RunFolder::policies(std::string strategy, int64_t seed) const {
  std::ranges::replace(strategy, ':', '-');
  return checkpoint(strategy) / fmt::format("seed-{}", seed);
}

Board& RunFolder::track(const BoardLayout& layout) { return *(board_ = std::make_unique<Board>(layout)); }

void RunFolder::log(const Json& line) {
  unwritten_ += line.dump() + "\n";
  if (board_) board_->add(line);
}

size_t RunFolder::flush_metrics() {
  write_from(metrics_file(), metrics_length_, unwritten_);
  metrics_length_ += unwritten_.size();
  unwritten_.clear();
  if (board_) board_->write();
  return metrics_length_;
}

void RunFolder::rewind_metrics(size_t length) {
  const size_t found = fs::exists(metrics_file()) ? fs::file_size(metrics_file()) : 0;
  require(found >= length, "cannot resume: {} has {} bytes, and had {} when the state was saved",
          metrics_file().string(), found, length);
  metrics_length_ = length;
  unwritten_.clear();
  if (board_) board_->replay(metrics_file(), length);
}

void RunFolder::finish(const Json& results) {
  // Nobody reads a larger file by eye, and indenting would multiply its size.
  constexpr size_t kLargestIndented = size_t{1} << 20;
  flush_metrics();
  const std::string compact = results.dump();
  write_atomically(results_file(), (compact.size() > kLargestIndented ? compact : results.dump(2)) + "\n");
  fs::remove(state_file());
}

}  // namespace throng

// What an experiment would do.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace throng {

enum class StageState : uint8_t {
  kToDo,
  kStarted,
  kCached,
  kFinished,  ///< In the run folder.
  kInFolder,  ///< To do, or started if the run folder has a saved state.
};

struct ForecastStage {
  std::string name;
  StageState state = StageState::kToDo;
  std::optional<size_t> device_bytes =
      {};                 ///< All that it takes from the backend; nothing if that is not known.
  size_t host_bytes = 0;  ///< Beyond that, and the inputs that the experiment has loaded.
};

struct Forecast {
  std::vector<ForecastStage> stages;  ///< In the order in which they run.
};

/// Such as "1 run" or "2 runs".
inline std::string counted(int64_t count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace throng

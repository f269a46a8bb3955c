#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <string>

#include "support/support.hpp"

namespace throng::testing {

struct Finished {
  int status;
  std::string out;
  std::string errors;
};

/// Runs a shell script at the top of the source tree, with `throng` on the path and `$T` naming `folder`.
/// Tests run side by side, so it gets one thread.
inline Finished shell(const TempFolder& folder, const std::string& script) {
  const TempFolder streams;
  const std::string command = fmt::format(
      "cd '{}' && OMP_NUM_THREADS=1 T='{}' PATH='{}':\"$PATH\" bash '{}' >'{}' 2>'{}'",
      source_folder().string(), folder.path().string(), build_folder().string(),
      streams.write("script", script).string(), (streams / "out").string(), (streams / "errors").string());
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  return {WEXITSTATUS(status), read_bytes(streams / "out"), read_bytes(streams / "errors")};
}

}  // namespace throng::testing

// The configs, tasks and benchmark baselines that come with Throng.
#pragma once

#include "data/files.hpp"

namespace throng {

/// The folder that holds `configs`, `tasks` and `benchmarks`: `share/throng` in the prefix that this program
/// or library was installed to, wherever that has been moved, and otherwise the source tree.
Path shipped_folder();

/// The file `name` if there is one. Otherwise a shipped config, as in `must/agenda` or
/// `configs/must/agenda.toml`.
Path find_config(const Path& name);

}  // namespace throng

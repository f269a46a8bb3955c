#pragma once

#include "data/files.hpp"

namespace throng {

/// The value of an environment variable; empty where it is not set.
std::string from_environment(const char* name);

/// `XDG_CACHE_HOME`, else `.cache` in `HOME`. With neither, the error suggests the variable `alternative`.
Path user_cache_folder(const char* alternative);

/// Where derived files and trained models are kept: `THRONG_CACHE`, else `throng` in the user's cache folder.
Path cache_folder();

/// Where corpora are read from: `given` unless empty, else `THRONG_DATA`, else `data` in the cache folder.
Path data_folder(const Path& given);

/// Where the tasks that come with Throng are: `THRONG_TASKS`, else `tasks` in the shipped folder.
Path tasks_folder();

}  // namespace throng

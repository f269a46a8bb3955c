#pragma once

#include <map>
#include <string>

#include "data/files.hpp"

namespace throng::testing {

/// The name's ending chooses the format. Zip members are stored as they are, so that tests can damage them.
Path write_archive(const Path& path, const std::map<std::string, std::string>& members);

}  // namespace throng::testing

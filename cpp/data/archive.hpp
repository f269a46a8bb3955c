#pragma once

#include <string>

#include "data/files.hpp"

namespace throng {

/// The bytes of one file in a zip or a (compressed) tar archive. `member` is its whole path there, such as
/// "MultiWOZ_2.1/data.json". A missing member or a damaged archive is an error.
std::string read_archive_member(const Path& archive, const std::string& member);

}  // namespace throng

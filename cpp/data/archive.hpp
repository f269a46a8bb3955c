#pragma once

#include <map>
#include <string>

#include "data/files.hpp"

namespace throng {

/// The bytes of one file in a zip or a (compressed) tar archive. `member` is its whole path there, such as
/// "MultiWOZ_2.1/data.json". A missing member or a damaged archive is an error.
std::string read_archive_member(const Path& archive, const std::string& member);

/// The members whose paths `wanted` accepts, read in one pass.
std::map<std::string, std::string> read_archive_members(const Path& archive, bool (*wanted)(const Path&));

/// The contents of a file whose name ends in `.gz`, or `read_text` of any other.
std::string read_unpacked_text(const Path& path);

}  // namespace throng

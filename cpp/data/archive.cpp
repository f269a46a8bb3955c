#include "data/archive.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <array>
#include <cstring>
#include <memory>
#include <optional>

#include "core/error.hpp"

namespace throng {
namespace {

constexpr size_t kChunk = size_t{1} << 16;

class ArchiveReader {
 public:
  /// A `bare` file is compressed without being an archive, and reads as one member.
  explicit ArchiveReader(const Path& path, bool bare = false) : shown_(path.string()) {
    if (bare) archive_read_support_format_raw(handle_.get());
    archive_read_support_format_zip(handle_.get());
    archive_read_support_format_tar(handle_.get());
    archive_read_support_filter_gzip(handle_.get());
    archive_read_support_filter_bzip2(handle_.get());
    require(std::filesystem::exists(path), "cannot read {}: {}", shown_, std::strerror(ENOENT));
    if (archive_read_open_filename(handle_.get(), path.c_str(), kChunk) != ARCHIVE_OK) fail_with_cause();
  }

  /// Moves to the next member, if there is one, and gives its name.
  std::optional<std::string> next() {
    archive_entry* entry = nullptr;
    while (true) {
      const int status = archive_read_next_header(handle_.get(), &entry);
      if (status == ARCHIVE_EOF) return std::nullopt;
      // A warning here is about a name that the locale cannot spell.
      if (status < ARCHIVE_WARN) fail_with_cause();
      const char* name = archive_entry_pathname(entry);
      if (name != nullptr) return name;
    }
  }

  std::string read_member() {
    std::string bytes;
    std::array<char, kChunk> chunk{};
    while (const la_ssize_t count = archive_read_data(handle_.get(), chunk.data(), kChunk)) {
      if (count < 0) fail_with_cause();
      bytes.append(chunk.data(), static_cast<size_t>(count));
    }
    return bytes;
  }

 private:
  [[noreturn]] void fail_with_cause() const {
    const char* cause = archive_error_string(handle_.get());
    fail("cannot read the archive {}: {}", shown_, cause != nullptr ? cause : "it is damaged");
  }

  std::string shown_;
  std::unique_ptr<archive, decltype(&archive_read_free)> handle_{archive_read_new(), archive_read_free};
};

}  // namespace

std::string read_archive_member(const Path& archive, const std::string& member) {
  ArchiveReader reader(archive);
  while (const auto name = reader.next()) {
    if (*name == member) return reader.read_member();
  }
  fail("the archive {} has no file named {}", archive.string(), member);
}

std::map<std::string, std::string> read_archive_members(const Path& archive, bool (*wanted)(const Path&)) {
  ArchiveReader reader(archive);
  std::map<std::string, std::string> members;
  while (const auto name = reader.next()) {
    if (wanted(*name)) members[*name] = reader.read_member();
  }
  return members;
}

std::string read_unpacked_text(const Path& path) {
  if (path.extension() != ".gz") return read_text(path);
  ArchiveReader reader(path, true);
  return reader.next() ? reader.read_member() : "";
}

}  // namespace throng

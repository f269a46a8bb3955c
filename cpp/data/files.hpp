#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace throng {

using Path = std::filesystem::path;

std::string read_bytes(const Path& path);

/// A UTF-8 text file, less its byte-order mark. Another encoding is an error that names the line.
std::string read_text(const Path& path);

/// Writes the pieces in order, making parent folders as needed. Whatever interrupts it, `path` holds
/// either its old contents or all the new ones. A pipe or a device is simply written to.
void write_atomically(const Path& path, std::span<const std::string_view> pieces);
void write_atomically(const Path& path, std::string_view bytes);

/// A name beside `path`, unique to this call, under which to build what will be renamed to it.
Path partial_path(const Path& path);

/// Cuts the file to `offset` bytes, appends, and flushes to disk. A missing file counts as empty, and
/// one shorter than `offset` is an error.
void write_from(const Path& path, size_t offset, std::string_view bytes);

/// The SHA-256 of `bytes` in hexadecimal.
std::string sha256(std::string_view bytes);

/// The name that Git gives to a file with these contents, in hexadecimal.
std::string git_blob_id(std::string_view bytes);

template <class T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace throng

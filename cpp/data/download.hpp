#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "data/files.hpp"

namespace throng {

/// A file on a server, pinned by its hash.
struct RemoteFile {
  std::string url;
  /// In hexadecimal: a SHA-256 (64 digits) or a Git blob id (40 digits), whichever the publisher gives.
  std::string hash;
  /// A bearer token for the host in `url`. A redirect to another host does not carry it.
  std::string token = {};
};

enum class FetchOutcome {
  kPresent,     ///< The pinned file was there already.
  kDownloaded,  ///< It was missing.
  kReplaced,    ///< Something else was in its place.
  kKept,        ///< Another edition, which Throng can read, was there and stays.
};

struct FetchedFile {
  Path path;
  FetchOutcome outcome;
};

/// Hears the bytes received so far and the whole size, which is 0 where the server does not tell.
using DownloadProgress = std::function<void(const std::string& url, int64_t received, int64_t total)>;

/// Whether `path` is a file with this hash, in either form that `RemoteFile` allows.
bool file_has_hash(const Path& path, const std::string& hash);

/// Writes `path` atomically, and only with bytes that match the hash. A broken transfer is tried again.
void download(const RemoteFile& remote, const Path& path, const DownloadProgress& progress = {});

}  // namespace throng

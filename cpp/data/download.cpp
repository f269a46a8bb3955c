#include "data/download.hpp"

#include <curl/curl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <memory>
#include <thread>

#include "core/error.hpp"
#include "core/version.hpp"
#include "data/folders.hpp"

namespace throng {
namespace {

constexpr size_t kGitIdDigits = 40;
/// A body is held in memory until it is verified, so a server that never stops must be cut off.
constexpr size_t kLargestBody = size_t{1} << 31;
constexpr int kAttempts = 3;
constexpr std::chrono::milliseconds kPause(250);
constexpr long kPatienceSeconds = 60;

std::string hash_like(const std::string& pinned, std::string_view bytes) {
  return pinned.size() == kGitIdDigits ? git_blob_id(bytes) : sha256(bytes);
}

class Transfer {
 public:
  Transfer(const RemoteFile& remote, const DownloadProgress& progress)
      : remote_(remote), progress_(progress) {
    require(curl_ != nullptr, "cannot download {}: libcurl does not start", remote.url);
    set(CURLOPT_URL, remote.url.c_str());
    set(CURLOPT_USERAGENT, fmt::format("throng/{}", version()).c_str());
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_FAILONERROR, 1L);
    set(CURLOPT_CONNECTTIMEOUT, kPatienceSeconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, kPatienceSeconds);
    set(CURLOPT_ERRORBUFFER, cause_.data());
    set(CURLOPT_WRITEFUNCTION, &Transfer::receive);
    set(CURLOPT_WRITEDATA, this);
    // libcurl leaves this to its own command-line program; networks that inspect TLS rely on it.
    if (const std::string bundle = from_environment("CURL_CA_BUNDLE"); !bundle.empty()) {
      set(CURLOPT_CAINFO, bundle.c_str());
    }
    if (!remote.token.empty()) {
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, remote.token.c_str());
    }
  }

  std::string run() {
    for (int attempt = 1;; ++attempt) {
      body_.clear();
      const CURLcode status = curl_easy_perform(curl_.get());
      if (status == CURLE_OK) return std::move(body_);
      require(status != CURLE_WRITE_ERROR, "cannot download {}: it is too large", remote_.url);
      require(attempt < kAttempts && may_pass(status), "cannot download {}: {}", remote_.url,
              cause_[0] != '\0' ? cause_.data() : curl_easy_strerror(status));
      std::this_thread::sleep_for(attempt * attempt * kPause);
    }
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    const CURLcode status = curl_easy_setopt(curl_.get(), option, value);
    require(status == CURLE_OK, "cannot download {}: {}", remote_.url, curl_easy_strerror(status));
  }

  /// Whether another attempt might succeed.
  [[nodiscard]] bool may_pass(CURLcode status) const {
    long code = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &code);
    if (status == CURLE_HTTP_RETURNED_ERROR) return code == 429 || code >= 500;
    return status == CURLE_PARTIAL_FILE || status == CURLE_RECV_ERROR || status == CURLE_GOT_NOTHING ||
           status == CURLE_HTTP2_STREAM || (status == CURLE_OPERATION_TIMEDOUT && code != 0);
  }

  /// Returning less than `count` ends the transfer; no exception may cross libcurl.
  static size_t receive(char* bytes, size_t /*one*/, size_t count, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    std::string& body = transfer.body_;
    curl_off_t total = 0;
    curl_easy_getinfo(transfer.curl_.get(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &total);
    total = std::max<curl_off_t>(total, 0);
    if (std::max(static_cast<size_t>(total), body.size() + count) > kLargestBody) return 0;
    try {
      if (body.empty()) body.reserve(static_cast<size_t>(total));
      body.append(bytes, count);
      if (transfer.progress_) transfer.progress_(transfer.remote_.url, std::ssize(body), total);
    } catch (const std::exception&) {
      return 0;
    }
    return count;
  }

  const RemoteFile& remote_;
  const DownloadProgress& progress_;
  std::string body_;
  std::array<char, CURL_ERROR_SIZE> cause_{};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{curl_easy_init(), curl_easy_cleanup};
};

/// Finds out before a long transfer, and leaves no empty folders behind should that fail.
void require_writable(const Path& path) {
  Path folder = std::filesystem::absolute(path).parent_path();
  while (access(folder.c_str(), F_OK) != 0 && errno == ENOENT) folder = folder.parent_path();
  if (access((folder / ".").c_str(), W_OK) != 0)
    fail("cannot write {}: {}", path.string(), std::strerror(errno));
}

}  // namespace

bool file_has_hash(const Path& path, const std::string& hash) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && hash_like(hash, read_bytes(path)) == hash;
}

void download(const RemoteFile& remote, const Path& path, const DownloadProgress& progress) {
  require_writable(path);
  const std::string body = Transfer(remote, progress).run();
  const std::string found = hash_like(remote.hash, body);
  require(found == remote.hash, "{} gave {} bytes with the hash {}, and {} is needed; nothing was written",
          remote.url, body.size(), found, remote.hash);
  write_atomically(path, body);
}

}  // namespace throng

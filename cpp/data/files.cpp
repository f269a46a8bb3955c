#include "data/files.hpp"

#include <fcntl.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>

#include "core/error.hpp"
#include "text/regex.hpp"

namespace throng {
namespace {

/// An open file whose errors name `shown`, the path that the user knows.
class File {
 public:
  File(const Path& path, int flags, const Path& shown)
      : verb_((flags & O_WRONLY) != 0 ? "write" : "read"),
        shown_(shown.string()),
        descriptor_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {
    check(descriptor_);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { close(descriptor_); }

  [[nodiscard]] std::string read_all() const {
    constexpr size_t kChunk = size_t{1} << 16;
    std::string bytes;
    std::array<char, kChunk> chunk{};
    while (const size_t count = check(read(descriptor_, chunk.data(), kChunk)))
      bytes.append(chunk.data(), count);
    return bytes;
  }

  void write_all(std::string_view bytes) const {
    while (!bytes.empty()) bytes.remove_prefix(check(write(descriptor_, bytes.data(), bytes.size())));
  }

  void truncate(size_t size) const {
    const size_t found = check(lseek(descriptor_, 0, SEEK_END));
    require(size <= found, "{} is cut short: it has {} bytes, and {} were written", shown_, found, size);
    check(ftruncate(descriptor_, static_cast<off_t>(size)));
  }

  void flush() const { check(fdatasync(descriptor_)); }

 private:
  size_t check(ssize_t result) const {
    if (result < 0) fail("cannot {} {}: {}", verb_, shown_, std::strerror(errno));
    return static_cast<size_t>(result);
  }

  const char* verb_;
  std::string shown_;
  int descriptor_;
};

std::string hex_digest(const EVP_MD* algorithm, std::string_view bytes) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  require(EVP_Digest(bytes.data(), bytes.size(), digest.data(), &size, algorithm, nullptr) == 1,
          "OpenSSL cannot compute {}", EVP_MD_name(algorithm));
  std::string hex;
  for (unsigned i = 0; i < size; ++i) hex += fmt::format("{:02x}", digest[i]);
  return hex;
}

}  // namespace

std::string read_bytes(const Path& path) { return File(path, O_RDONLY, path).read_all(); }

std::string read_text(const Path& path) {
  std::string text = read_bytes(path);
  const size_t end = std::min(valid_utf8_length(text), text.find('\0'));
  if (end < text.size()) {
    const auto line = std::count(text.begin(), text.begin() + static_cast<ptrdiff_t>(end), '\n') + 1;
    fail("{}, line {}: this is not UTF-8 text; save the file as UTF-8", path.string(), line);
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

Path partial_path(const Path& path) {
  static std::atomic<int> calls = 0;
  return fmt::format("{}.{}-{}.partial", path.string(), getpid(), calls++);
}

void write_atomically(const Path& path, std::span<const std::string_view> pieces) {
  std::error_code error;
  // Renaming over a pipe, or over a name such as /dev/stdout, would put a plain file in its place.
  if (std::filesystem::is_other(path, error) || path.parent_path() == "/dev") {
    const File stream(path, O_WRONLY | O_APPEND, path);
    for (const std::string_view piece : pieces) stream.write_all(piece);
    return;
  }
  error.clear();
  if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path(), error);
  require(!error, "cannot write {}: {}", path.string(), error.message());
  const Path partial = partial_path(path);
  try {
    const File file(partial, O_WRONLY | O_CREAT | O_TRUNC, path);
    for (const std::string_view piece : pieces) file.write_all(piece);
    file.flush();
    std::filesystem::rename(partial, path, error);
    require(!error, "cannot write {}: {}", path.string(), error.message());
  } catch (...) {
    std::filesystem::remove(partial, error);
    throw;
  }
}

void write_atomically(const Path& path, std::string_view bytes) {
  write_atomically(path, std::span(&bytes, 1));
}

void write_from(const Path& path, size_t offset, std::string_view bytes) {
  const File file(path, O_WRONLY | O_CREAT | O_APPEND, path);
  file.truncate(offset);
  file.write_all(bytes);
  file.flush();
}

std::string sha256(std::string_view bytes) { return hex_digest(EVP_sha256(), bytes); }

std::string git_blob_id(std::string_view bytes) {
  return hex_digest(EVP_sha1(), (fmt::format("blob {}", bytes.size()) + '\0').append(bytes));
}

}  // namespace throng

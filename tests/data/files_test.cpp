#include "data/files.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "data/folders.hpp"
#include "support/environment.hpp"
#include "support/support.hpp"

namespace throng::testing {
namespace {

namespace fs = std::filesystem;

ptrdiff_t entries_in(const Path& folder) { return std::distance(fs::directory_iterator(folder), {}); }

/// Makes writes past a size fail, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  sighandler_t handler_;
  rlimit before_{};
};

TEST(Files, ReadsBackWhatWasWritten) {
  const TempFolder folder;
  const std::string large(200'001, '\0');
  const std::vector<std::string_view> pieces{"\xff", "", large};
  write_atomically(folder / "a/b/file", pieces);
  EXPECT_EQ(read_bytes(folder / "a/b/file"), "\xff" + large);
  EXPECT_EQ(read_bytes(folder.write("a/b/file", "")), "");
  EXPECT_EQ(entries_in(folder / "a/b"), 1);
}

TEST(Files, NamesTheFileAndTheCause) {
  const TempFolder folder;
  EXPECT_FAILS_WITH(read_bytes(folder / "none"), "none: No such file");
  EXPECT_FAILS_WITH(read_bytes(folder.path()), "Is a directory");
  EXPECT_FAILS_WITH(write_atomically(folder.write("a/file", "") / "b", "x"), "a/file/b: Not a directory");
  EXPECT_FAILS_WITH(write_atomically(folder / "a", "x"), "Is a directory");
  EXPECT_EQ(entries_in(folder.path()), 1);
}

TEST(Files, AFullDiskLeavesTheOldContents) {
  const TempFolder folder;
  const Path path = folder.write("file", "old");
  const auto write = [&] {
    const FileSizeLimit limit(10);
    write_atomically(path, std::string(100, 'x'));
  };
  EXPECT_FAILS_WITH(write(), "cannot write " + path.string());
  EXPECT_EQ(read_bytes(path), "old");
  EXPECT_EQ(entries_in(folder.path()), 1);
}

TEST(Files, WritesIntoAPipeRatherThanReplacingIt) {
  const TempFolder folder;
  const Path pipe = folder / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const int reader = open(pipe.c_str(), O_RDONLY | O_NONBLOCK);
  write_atomically(pipe, "text");
  std::string received(4, ' ');
  EXPECT_EQ(read(reader, received.data(), received.size()), 4);
  close(reader);
  EXPECT_EQ(received, "text");
  EXPECT_TRUE(fs::is_fifo(pipe));
}

TEST(Files, TextIsUtf8WithoutItsByteOrderMark) {
  const TempFolder folder;
  EXPECT_EQ(read_text(folder.write("file", "\uFEFFcafé")), "café");
  EXPECT_EQ(read_text(folder.write("file", "")), "");
  EXPECT_FAILS_WITH(read_text(folder.write("latin1", "a\nb\ncaf\xe9\n")),
                    "latin1, line 3: this is not UTF-8");
  EXPECT_FAILS_WITH(read_text(folder.write("utf16", std::string("a\0b\0", 4))), "utf16, line 1");
}

TEST(Files, AppendsFromAnOffsetThatTheFileReaches) {
  const TempFolder folder;
  const Path path = folder / "log";
  write_from(path, 0, "one\ntw");
  write_from(path, 4, "two\n");
  write_from(path, 8, "");
  EXPECT_FAILS_WITH(write_from(path, 9, "three\n"), "has 8 bytes");
  EXPECT_EQ(read_bytes(path), "one\ntwo\n");
}

TEST(Files, HashesMatchTheirStandards) {
  EXPECT_EQ(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(git_blob_id(""), "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391");
  EXPECT_EQ(git_blob_id("hello\n"), "ce013625030ba8dba906f756967f9e9ca394464a");
}

TEST(Folders, TheMostSpecificSettingWins) {
  ScopedEnvironment environment;
  for (const char* name : {"HOME", "XDG_CACHE_HOME", "THRONG_CACHE", "THRONG_DATA"})
    environment.set(name, "");
  EXPECT_FAILS_WITH(data_folder({}), "set THRONG_CACHE or HOME");
  environment.set("HOME", "/home/a");
  EXPECT_EQ(data_folder({}), "/home/a/.cache/throng/data");
  environment.set("XDG_CACHE_HOME", "/xdg");
  EXPECT_EQ(data_folder({}), "/xdg/throng/data");
  environment.set("THRONG_CACHE", "/cache");
  EXPECT_EQ(data_folder({}), "/cache/data");
  environment.set("THRONG_DATA", "/data");
  EXPECT_EQ(data_folder({}), "/data");
  EXPECT_EQ(data_folder("given"), "given");
}

}  // namespace
}  // namespace throng::testing

#include "data/archive.hpp"

#include "support/archives.hpp"
#include "support/support.hpp"

namespace throng::testing {
namespace {

TEST(Archive, ReadsMembersByTheirWholePath) {
  const TempFolder folder;
  const std::string large(200'001, 'x');
  for (const char* name : {"corpus.zip", "corpus.tar.gz", "corpus.tar.bz2"}) {
    const Path path = write_archive(folder / name, {{"a/data", "one"}, {"b/data", large}, {"empty", ""}});
    EXPECT_EQ(read_archive_member(path, "a/data"), "one");
    EXPECT_EQ(read_archive_member(path, "b/data"), large);
    EXPECT_EQ(read_archive_member(path, "empty"), "");
    EXPECT_FAILS_WITH(read_archive_member(path, "data"), "has no file named data");
  }
}

TEST(Archive, RefusesMissingAndDamagedFiles) {
  const TempFolder folder;
  EXPECT_FAILS_WITH(read_archive_member(folder / "none.zip", "data"), "none.zip: No such file");
  EXPECT_FAILS_WITH(read_archive_member(folder.write("text.zip", "not an archive"), "data"), "text.zip");

  std::string bytes = read_bytes(write_archive(folder / "good.zip", {{"data", std::string(5000, 'x')}}));
  EXPECT_FAILS_WITH(read_archive_member(folder.write("cut.zip", bytes.substr(0, 2000)), "data"), "cut.zip");
  bytes[2000] = 'y';
  EXPECT_FAILS_WITH(read_archive_member(folder.write("changed.zip", bytes), "data"), "CRC");
}

}  // namespace
}  // namespace throng::testing

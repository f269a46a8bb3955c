#include "data/archive.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <map>

#include "support/support.hpp"

namespace throng::testing {
namespace {

/// The name's ending chooses the format. Zip members are stored as they are, so that tests can damage them.
Path write_archive(const Path& path, const std::map<std::string, std::string>& members) {
  archive* writer = archive_write_new();
  archive_write_set_format_filter_by_ext(writer, path.c_str());
  if (path.extension() == ".zip") archive_write_zip_set_compression_store(writer);
  archive_write_open_filename(writer, path.c_str());
  for (const auto& [name, bytes] : members) {
    archive_entry* entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_size(entry, static_cast<la_int64_t>(bytes.size()));
    archive_write_header(writer, entry);
    archive_write_data(writer, bytes.data(), bytes.size());
    archive_entry_free(entry);
  }
  archive_write_free(writer);
  return path;
}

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

#include "support/archives.hpp"

#include <archive.h>
#include <archive_entry.h>

namespace throng::testing {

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

}  // namespace throng::testing

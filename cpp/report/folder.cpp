#include "report/folder.hpp"

#include <set>

#include "core/error.hpp"
#include "data/lines.hpp"
#include "text/regex.hpp"

namespace throng {
namespace fs = std::filesystem;
namespace {

constexpr const char* kPage = "report.html";
constexpr const char* kEarlierPage = "report-earlier.html";
constexpr const char* kList = "report.sha256";
constexpr const char* kListHeading = "# The files of a Throng report, format 1";
constexpr size_t kDigits = 64;

/// Lines as `sha256sum` writes them: a checksum, two spaces and a path.
using Listing = std::set<std::string>;

std::string entry(const std::string& name, std::string_view contents) {
  return sha256(contents) + "  " + name;
}

bool is_absent(const Path& path) { return !fs::exists(fs::symlink_status(path)); }
bool is_plain_file(const Path& path) { return fs::is_regular_file(fs::symlink_status(path)); }

[[noreturn]] void refuse(const Path& path) {
  fail(
      "{} is not a file that a report wrote, or has been changed since: move it, or write the report "
      "elsewhere with `throng report --out`",
      path.string());
}

Listing read_listing(const Path& folder) {
  static const Regex well_formed(R"(^[0-9a-f]{64}  (report\.html|(tables|figures)/[\w-]+\.\w+)$)");
  if (is_absent(folder / kList)) return {};
  if (!is_plain_file(folder / kList) ||
      !read_bytes(folder / kList).starts_with(kListHeading + std::string("\n")))
    refuse(folder / kList);
  Listing listing;
  for (const TextLine& line : read_lines(folder / kList)) {
    if (well_formed.contains_match(line.text)) listing.insert(line.text);
  }
  return listing;
}

/// The first release wrote a page into a run folder, and no list that would show whether it has been edited.
bool has_unlisted_page(const Path& folder) {
  return is_absent(folder / kList) && !is_absent(folder / "results.json") && is_plain_file(folder / kPage) &&
         is_report_page(read_bytes(folder / kPage));
}

void write_listing(const Path& folder, const Listing& listing) {
  std::string text = kListHeading;
  for (const std::string& line : listing) text += '\n' + line;
  write_atomically(folder / kList, text + '\n');
}

}  // namespace

void write_report(const ReportPage& page, const Path& folder) {
  require(is_absent(folder) || fs::is_directory(folder), "cannot write a report into {}: it is not a folder",
          folder.string());
  ReportPage::Files files = page.exports();
  files[kPage] = page.html();
  Listing made;
  for (const auto& [name, contents] : files) made.insert(entry(name, contents));
  Listing known = read_listing(folder);
  known.insert(made.begin(), made.end());
  const auto is_ours = [&](const std::string& name) {
    return is_plain_file(folder / name) && known.contains(entry(name, read_bytes(folder / name)));
  };
  const bool setting_aside = has_unlisted_page(folder) && !is_ours(kPage);
  if (setting_aside && !is_absent(folder / kEarlierPage)) refuse(folder / kEarlierPage);
  for (const auto& [name, contents] : files) {
    const Path path = folder / name;
    if (!is_absent(path.parent_path()) && !fs::is_directory(path.parent_path())) refuse(path.parent_path());
    if (!is_absent(path) && !is_ours(name) && !(setting_aside && name == kPage)) refuse(path);
  }

  if (setting_aside) fs::rename(folder / kPage, folder / kEarlierPage);
  // Old and new files are both listed meanwhile, so that an interrupted report can be written again.
  write_listing(folder, known);
  for (const auto& [name, contents] : page.exports()) write_atomically(folder / name, contents);
  write_atomically(folder / kPage, files[kPage]);
  for (const std::string& line : known) {
    const std::string name = line.substr(kDigits + 2);
    if (!files.contains(name) && is_ours(name)) fs::remove(folder / name);
  }
  write_listing(folder, made);
}

}  // namespace throng

#include "multiwoz/archive_files.hpp"

#include "data/archive.hpp"

namespace throng::multiwoz {
namespace {

namespace fs = std::filesystem;

bool is_corpus_file(const Path& path) {
  const std::string name = path.filename().string();
  return !name.starts_with('.') && (name.ends_with("_db.json") || contains(name, "ListFile.") ||
                                    is_one_of(name, {"data.json", "dialogue_acts.json"}));
}

}  // namespace

std::vector<Path> unpacked_files(const Path& folder) {
  std::vector<Path> roots;
  for (const Path& child : fs::directory_iterator(folder)) {
    std::error_code ignored;
    if (fs::exists(child / "data.json", ignored)) roots.push_back(child);
  }
  if (fs::exists(folder / "data.json")) roots = {folder};
  require(roots.size() == 1, "{} holds {} data.json; name one MultiWOZ archive or its unpacked folder",
          folder.string(), roots.empty() ? "no" : "more than one");
  std::vector<Path> files;
  for (const Path& file : fs::directory_iterator(roots.front())) {
    if (is_corpus_file(file)) files.push_back(file);
  }
  std::sort(files.begin(), files.end());
  return files;
}

ArchiveFiles::ArchiveFiles(const Path& archive) : shown_(archive.string()) {
  if (fs::is_directory(archive)) {
    for (const Path& file : unpacked_files(archive)) files_[file.filename().string()] = read_bytes(file);
  } else {
    for (auto& [name, bytes] : read_archive_members(archive, is_corpus_file)) {
      const bool is_new = files_.try_emplace(Path(name).filename().string(), std::move(bytes)).second;
      require(is_new, "{} holds more than one {}", shown_, Path(name).filename().string());
    }
  }
  for (const auto& [stem, split] : {std::pair("valListFile", Split::kDev), {"testListFile", Split::kTest}}) {
    // MultiWOZ 2.0 calls these lists .json, though they too have one id a line.
    const std::string old_name = std::string(stem) + ".json";
    const std::string list = take(has(old_name) ? old_name : std::string(stem) + ".txt");
    for (const std::string_view name : word_views(list)) splits_[dialogue_id(name)] = split;
  }
}

Split ArchiveFiles::split_of(const std::string& id) const {
  const auto listed = splits_.find(id);
  return listed == splits_.end() ? Split::kTrain : listed->second;
}

std::string ArchiveFiles::take(const std::string& name) {
  require(has(name), "{} has no {}, so it is not MultiWOZ 2.0 or 2.1", shown_, name);
  return std::move(files_[name]);
}

}  // namespace throng::multiwoz

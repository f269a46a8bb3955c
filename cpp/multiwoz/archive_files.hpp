// The files of a MultiWOZ archive. This header is heavy, so only sources include it.
#pragma once

#include <map>

#include "multiwoz/corpus.hpp"
#include "multiwoz/json_reader.hpp"

namespace throng::multiwoz {

/// The corpus's files in a folder, or in the one folder within it that has `data.json`.
std::vector<Path> unpacked_files(const Path& folder);

class ArchiveFiles {
 public:
  /// `archive` is a zip file, or the folder that it was unpacked into.
  explicit ArchiveFiles(const Path& archive);

  [[nodiscard]] bool has(const std::string& name) const { return files_.contains(name); }
  [[nodiscard]] std::string origin(const std::string& name) const { return name + " in " + shown_; }
  [[nodiscard]] Split split_of(const std::string& id) const;
  /// Each file can be taken once.
  std::string take(const std::string& name);
  JsonDocument parse(const std::string& name) { return {take(name), origin(name)}; }

 private:
  std::string shown_;
  std::map<std::string, std::string> files_;
  std::map<std::string, Split> splits_;
};

}  // namespace throng::multiwoz

// The simulator's data on the host: its tables, and the strings that their numbers stand for.
#pragma once

#include <memory>

#include "data/files.hpp"
#include "multidomain/tables.hpp"
#include "text/vocabulary.hpp"

namespace throng::multidomain {

/// One of the files of `throng data fetch convlab2`.
Path convlab_file(const Path& data_folder, const std::string& name);

class World {
 public:
  /// Compiles the corpus and ConvLab-2's files, or takes the result of that from the cache folder.
  static World load(const Path& data_folder);

  [[nodiscard]] const Tables& tables() const { return *tables_; }
  [[nodiscard]] std::string text(Value value) const;
  /// A listed value by its exact text; any other text is an error.
  [[nodiscard]] Value value(const std::string& text) const;
  /// Of all the files that it was compiled from.
  [[nodiscard]] const std::string& hash() const { return hash_; }

  /// Such as `hotel-inform(area=north, stars=4) general-reqmore()`.
  [[nodiscard]] std::string describe(std::span<const Tuple> utterance) const;
  [[nodiscard]] std::string describe(const Goal& goal) const;

 private:
  bool restore(const Path& path);
  void save(const Path& path) const;

  std::unique_ptr<Tables> tables_;
  Vocabulary values_;
  std::string hash_;
};

}  // namespace throng::multidomain

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/files.hpp"

namespace throng {

/// A table in a TOML document. Reading a key checks its type and range, marks it as known, and writes its
/// default into the document. A key read without a default is required. Copies share the document.
class Settings {
 public:
  using Texts = std::vector<std::string>;
  template <class T>
  struct Range {
    T least;
    T most;
  };

  static Settings load(const Path& path);
  static Settings parse(std::string_view text, const Path& origin);

  /// Applies `section.key=value`. A value that is not TOML, such as `ppo`, is text.
  void assign(const std::string& assignment);
  void set_text(const std::string& key, const std::string& value);

  [[nodiscard]] bool has(const std::string& key) const;
  /// An absent section reads as an empty one.
  [[nodiscard]] Settings section(const std::string& key) const;
  /// The tables of `[[key]]`.
  [[nodiscard]] std::vector<Settings> sections(const std::string& key) const;

  [[nodiscard]] int64_t integer(const std::string& key, std::optional<int64_t> fallback,
                                Range<int64_t> range) const;
  [[nodiscard]] int small_integer(const std::string& key, std::optional<int> fallback,
                                  Range<int> range) const;
  [[nodiscard]] double number(const std::string& key, std::optional<double> fallback,
                              Range<double> range) const;
  [[nodiscard]] bool flag(const std::string& key, bool fallback) const;
  [[nodiscard]] std::string text(const std::string& key,
                                 const std::optional<std::string>& fallback = {}) const;
  /// A list of texts. One text stands for a list of one.
  [[nodiscard]] Texts texts(const std::string& key, const std::optional<Texts>& fallback = {}) const;
  /// The position in `options` of the key's value. The first option is the default.
  [[nodiscard]] int choice(const std::string& key, const Texts& options) const;

  /// Fails with a line for each key, in this table or below, that nothing has read.
  void reject_unknown_keys() const;
  /// Fails with `problem`, naming the key and where it was set.
  [[noreturn]] void reject(const std::string& key, const std::string& problem) const;

  /// This table as TOML, with the defaults read so far.
  [[nodiscard]] std::string resolved() const;
  [[nodiscard]] const Path& origin() const;

 private:
  struct Place;
  explicit Settings(std::shared_ptr<Place> place) : place_(std::move(place)) {}

  std::shared_ptr<Place> place_;
};

}  // namespace throng

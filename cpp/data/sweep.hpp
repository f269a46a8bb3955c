// A config in which settings may take several values. docs/sweeps.md has the syntax.
#pragma once

#include "data/settings.hpp"

namespace throng {

/// Its points are all combinations of the values, with the keys in alphabetical order and the last changing
/// fastest. A config that sweeps nothing has one point.
class Sweep {
 public:
  static constexpr int kMostPoints = 1000;

  /// What a point gives to one setting.
  struct Choice {
    std::string key;
    std::string toml;
    std::string json;
    bool operator==(const Choice&) const = default;
  };
  using Choices = std::vector<Choice>;

  /// Each override is of the form KEY=VALUE.
  Sweep(const Path& config, const std::vector<std::string>& overrides);
  static bool is_in(const Settings& config);

  [[nodiscard]] bool varies() const { return !axes_.empty(); }
  [[nodiscard]] int size() const;
  [[nodiscard]] Choices choices(int point) const;
  /// A document of its own, of which nothing has been read.
  [[nodiscard]] Settings settings(int point) const;
  /// The config with its overrides, as TOML.
  [[nodiscard]] std::string text() const { return unswept().resolved(); }

 private:
  [[nodiscard]] Settings unswept() const;

  Path origin_;
  std::string file_;
  std::vector<std::string> overrides_;
  std::vector<std::vector<Choices>> axes_;  ///< [axis][value]
  /// Unless empty, assignments that make all the settings but the sweeps of whole sections.
  std::optional<std::vector<std::string>> rest_;
};

}  // namespace throng

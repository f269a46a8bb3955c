#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace throng::bench {

/// Named sizes, written as "rows=4096,cols=768".
class Sizes {
 public:
  explicit Sizes(const std::string& text);

  /// A copy with some values changed. A name that is not here is an error that lists the names.
  [[nodiscard]] Sizes with(const std::string& changes) const;
  [[nodiscard]] int64_t operator[](const std::string& name) const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] const std::vector<std::pair<std::string, int64_t>>& items() const { return items_; }

 private:
  [[nodiscard]] size_t position(const std::string& name) const;

  std::vector<std::pair<std::string, int64_t>> items_;
};

}  // namespace throng::bench

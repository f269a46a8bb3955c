#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct pcre2_real_code_8;

namespace throng {

/// A compiled PCRE2 pattern over UTF-8 text, with Unicode character classes. Threads may share one.
class Regex {
 public:
  explicit Regex(std::string_view pattern);

  [[nodiscard]] bool contains_match(std::string_view text) const;
  /// The matches that are not empty, from left to right, as views into `text`.
  [[nodiscard]] std::vector<std::string_view> find_all(std::string_view text) const;
  /// Replaces every match. `replacement` may hold `$1` and case changes such as `\L`.
  [[nodiscard]] std::string replace_all(std::string_view text, std::string_view replacement) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

/// The length in bytes of the longest start of `bytes` that is valid UTF-8.
size_t valid_utf8_length(std::string_view bytes);

}  // namespace throng

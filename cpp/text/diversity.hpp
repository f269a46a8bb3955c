// How varied a speaker's language is.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

namespace throng {

/// Counts the n-grams of utterances. None spans two utterances, and a figure with nothing to count is 0.
class Diversity {
 public:
  static constexpr int kLongestGram = 4;

  void add(std::span<const int32_t> tokens);

  [[nodiscard]] int64_t utterances() const { return utterances_; }
  [[nodiscard]] double mean_length() const;
  [[nodiscard]] int64_t vocabulary() const { return std::ssize(counts_[0]); }
  /// DIST-n: the distinct n-grams, in percent of all n-grams.
  [[nodiscard]] double distinct(int n) const;
  /// ENT-n: the entropy of the n-grams' frequencies, in nats.
  [[nodiscard]] double entropy(int n) const;

 private:
  int64_t utterances_ = 0;
  std::array<int64_t, kLongestGram> totals_{};
  std::array<std::map<std::vector<int32_t>, int64_t>, kLongestGram> counts_;
};

}  // namespace throng

#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace throng::multiwoz {

/// What corpus BLEU-4 needs of some sentences, each with one reference.
struct BleuCounts {
  static constexpr int kOrders = 4;
  std::array<int64_t, kOrders> matched{};
  std::array<int64_t, kOrders> total{};
  int64_t reference_length = 0;

  /// Words are what white space separates.
  void add(std::string_view hypothesis, std::string_view reference);
  BleuCounts& operator+=(const BleuCounts& other);

  /// From 0 to 100, with SacreBLEU's exponential smoothing.
  [[nodiscard]] double sacrebleu() const;
  /// From 0 to 100, with DAMD's smoothing by 1e-7.
  [[nodiscard]] double damd() const;
};

/// Puts spaces between the words of SacreBLEU's default tokeniser, 13a. `text` is one line.
std::string spaced_13a(std::string_view text);

}  // namespace throng::multiwoz

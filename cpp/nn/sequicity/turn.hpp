// What a Sequicity network reads and writes in one turn. Plain data, for host and device.
#pragma once

#include <cstdint>

#include "core/random.hpp"

namespace throng::sequicity {

constexpr int kLongestSentence = 50;  ///< Also of an input, and of a span in training.
constexpr int kLongestSpan = 16;      ///< As it is decoded. Also of a goal.
constexpr int kMostUnits = 64;
constexpr int kMostWords = 1024;

/// Words that every vocabulary starts with.
constexpr int16_t kStart = 0;  ///< A decoder's first input.
constexpr int16_t kSpanEnd = 1;
constexpr int16_t kSentenceEnd = 2;
constexpr int kReservedWords = 3;

enum class Head : uint8_t { kAct, kSentence };
inline const char* head_name(Head head) { return head == Head::kAct ? "act" : "sentence"; }

struct NetworkShape {
  Head head = Head::kAct;
  int words = 800;
  int embedding = 50;
  int hidden = 50;
  int acts = 7;
};

template <int kCapacity>
struct alignas(8) WordList {
  int16_t count = 0;
  int16_t words[kCapacity] = {};

  /// A word that does not fit is left out.
  THRONG_HD void push(int word) {
    if (count < kCapacity) words[count++] = static_cast<int16_t>(word);
  }
  [[nodiscard]] THRONG_HD const int16_t* begin() const { return words; }
  [[nodiscard]] THRONG_HD const int16_t* end() const { return words + count; }
  /// Words past the count are zero.
  bool operator==(const WordList&) const = default;
};

using ShortList = WordList<kLongestSpan>;
using LongList = WordList<kLongestSentence>;

/// The span before, the input and the goal, each forwards and then backwards.
constexpr int kEncoderPasses = 6;

struct Prompt {
  RandomKey noise{};
  ShortList before;  ///< The span of the turn before.
  LongList input;    ///< Not empty, and nor is the goal.
  ShortList goal;

  /// What a unit of the encoder starts from.
  [[nodiscard]] THRONG_HD float noise_at(int pass, int unit) const {
    return noise.at(pass).at(unit).uniform();
  }
};

/// A span or a sentence keeps its end, unless it was cut short.
struct Answer {
  ShortList span;
  LongList sentence;
  int32_t act = 0;
  float loss = 0;  ///< If it was asked for: -log p, summed over all the choices.

  [[nodiscard]] bool chose_as(const Answer& other) const {
    return span == other.span && sentence == other.sentence && act == other.act;
  }
};

/// In training, the outputs are known.
struct Example {
  LongList before;
  LongList input;
  ShortList goal;
  LongList span;      ///< Not empty.
  LongList sentence;  ///< Likewise, for the sentence head.
  int32_t act = -1;   ///< Negative where there is no label.
};

}  // namespace throng::sequicity

#pragma once

#include <cstdint>

namespace throng {

/// What decides a user's turns. Each has its own published judge.
enum class Mind : uint8_t {
  kAgenda,
  kActs,       ///< A network picks the act; rules repair it and pick slots, and a voice words it.
  kSentences,  ///< A network writes the sentence.
  kActsAndSentences,
};

/// When a user whose network writes sentences turns from a first choice to the second.
enum class SecondChoice : uint8_t { kOnSecondMention, kAfterRefusal };

}  // namespace throng

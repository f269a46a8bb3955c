#pragma once

#include <cstdint>

#include "text/words.hpp"

namespace throng {

/// The set of `Manner`s of a sentence, given as the normaliser's tokens without placeholders.
uint8_t manner_of(const Words& words);

}  // namespace throng

// Free conversation with one system.
#pragma once

#include <vector>

#include "chat/console.hpp"

namespace throng::chat {

using Dialogues = std::vector<std::vector<Turn>>;

/// Holds one dialogue after another until the input ends, and returns those in which something was said.
Dialogues talk(System& system, Console& console, uint64_t seed, bool show);

}  // namespace throng::chat

#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <sstream>

#include "chat/console.hpp"
#include "support/support.hpp"

namespace throng::chat {

/// Calls `use` with a console whose input is `typed`, and returns what it showed.
template <class Use>
std::string screen_after(const std::string& typed, const Use& use) {
  const testing::TempFolder folder;
  const int input = open(folder.write("typed", typed).c_str(), O_RDONLY);
  const auto close_input = [](const int* descriptor) { close(*descriptor); };
  const std::unique_ptr<const int, decltype(close_input)> closer(&input, close_input);
  std::ostringstream screen;
  Console console(input, screen);
  use(console);
  return screen.str();
}

}  // namespace throng::chat

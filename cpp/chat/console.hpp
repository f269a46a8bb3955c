// A person at a terminal, or a pipe in their place.
#pragma once

#include <iosfwd>
#include <optional>

#include "chat/system.hpp"
#include "experiments/interrupt.hpp"

namespace throng::chat {

class Console {
 public:
  static constexpr size_t kLongestLine = 1000;  ///< In bytes.

  /// `input` is a file descriptor. While a console exists, Ctrl-C and SIGTERM end its input.
  Console(int input, std::ostream& output);

  /// The next line that is not blank, trimmed, and with no control characters; nothing once the input has
  /// ended. A line that is too long or is not UTF-8 gets a note, and is passed over.
  std::optional<std::string> ask(std::string_view label);

  void say(std::string_view text);
  /// One line, with its label in the margin.
  void say(std::string_view label, std::string_view text);
  /// The system's answer, after what led to it if `show`.
  void answer(const Turn& turn, bool show);

 private:
  /// Keeps one byte more than a line may have, and drops the rest.
  std::optional<std::string> read_line();
  bool read_more();

  InterruptGuard guard_;
  int input_;
  std::ostream& output_;
  bool interactive_;
  bool ended_ = false;
  std::string unread_;
};

}  // namespace throng::chat

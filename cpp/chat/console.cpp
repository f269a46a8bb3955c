#include "chat/console.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <ostream>

#include "report/printable.hpp"
#include "text/regex.hpp"

namespace throng::chat {
namespace {

std::string margin(std::string_view label) { return fmt::format("{:<7} ", label); }

}  // namespace

Console::Console(int input, std::ostream& output)
    : input_(input), output_(output), interactive_(isatty(input) == 1) {}

bool Console::read_more() {
  // A signal restarts `read`, but never `poll`. The time limit is for one that comes just before the call.
  constexpr int kMilliseconds = 200;
  while (!ended_ && !InterruptGuard::requested()) {
    pollfd wanted{input_, POLLIN, 0};
    if (poll(&wanted, 1, kMilliseconds) <= 0) continue;
    std::array<char, 1 << 16> bytes{};
    const ssize_t count = read(input_, bytes.data(), bytes.size());
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (count < 0) fail("cannot read the input: {}", std::strerror(errno));
    unread_.append(bytes.data(), count);
    ended_ = count == 0;
    return !ended_;
  }
  return false;
}

std::optional<std::string> Console::read_line() {
  constexpr const char* kLineEnds = "\r\n";
  size_t end = unread_.find_first_of(kLineEnds);
  for (; end == std::string::npos; end = unread_.find_first_of(kLineEnds)) {
    unread_.resize(std::min(unread_.size(), kLongestLine + 1));
    if (!read_more()) break;
  }
  if (InterruptGuard::requested() || unread_.empty()) return std::nullopt;
  std::string line = unread_.substr(0, std::min(end, kLongestLine + 1));
  unread_.erase(0, end == std::string::npos ? end : end + 1);
  return line;
}

std::optional<std::string> Console::ask(std::string_view label) {
  static const Regex padding(R"(^[\s\x{FEFF}]+|\s+$)");
  while (true) {
    if (interactive_) output_ << margin(label) << std::flush;
    const std::optional<std::string> line = read_line();
    if (!line) break;
    if (line->size() > kLongestLine) {
      say("", fmt::format("That is too long: a line has at most {} bytes.", kLongestLine));
    } else if (valid_utf8_length(*line) < line->size() || line->find('\0') != std::string::npos) {
      say("", "That line is not UTF-8 text.");
    } else if (std::string text = one_line(padding.replace_all(*line, "")); !text.empty()) {
      if (!interactive_) say(label, text);
      return text;
    }
  }
  if (interactive_) say("");
  return std::nullopt;
}

void Console::say(std::string_view text) { output_ << printable(text) << '\n' << std::flush; }

void Console::say(std::string_view label, std::string_view text) { say(margin(label) + one_line(text)); }

void Console::answer(const Turn& turn, bool show) {
  for (const auto& [name, text] : {std::pair("heard", &turn.heard), std::pair("state", &turn.state),
                                   std::pair("database", &turn.database), std::pair("acts", &turn.acts),
                                   std::pair("wrote", &turn.wrote)}) {
    if (show && !text->empty()) say("", fmt::format("  {}: {}", name, *text));
  }
  say("system", turn.answer.empty() ? "(says nothing)" : turn.answer);
}

}  // namespace throng::chat

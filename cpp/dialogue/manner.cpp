#include "dialogue/manner.hpp"

#include "dialogue/tables.hpp"
#include "text/regex.hpp"

namespace throng {

uint8_t manner_of(const Words& words) {
  static const Regex parting("bye|thank|have a (good|nice|lovely)");
  static const Regex all_done("that( is| '?s|s| will be) all");
  static const Regex all_set("all set|that '?s it");
  static const Regex request("number|phone|post|address|name|information");
  static const Regex details("(?<!reference|reservation) number|phone|post ?code| address| name|information");
  static const Regex reference("(reference|reservation) number");
  static const Regex booking("book|reserv");

  const std::string text = join(words);
  const auto has = [&](const Regex& pattern) { return pattern.contains_match(text); };
  const bool asks = text.find('?') != std::string::npos;
  const bool leaves = (has(parting) && !asks) || has(all_done) || (has(all_set) && !has(request));
  return (leaves ? set_of(Manner::kFarewell) : 0) | (has(details) ? set_of(Manner::kAsksForDetails) : 0) |
         (has(reference) ? set_of(Manner::kAsksForReference) : 0) |
         (has(booking) ? set_of(Manner::kSpeaksOfBooking) : 0);
}

}  // namespace throng

#include "text/regex.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>

#include "core/error.hpp"

namespace throng {
namespace {

using MatchData = std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)>;

PCRE2_SPTR units(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
}

MatchData match_data_for(const pcre2_code* code) {
  return {pcre2_match_data_create_from_pattern(code, nullptr), pcre2_match_data_free};
}

std::string message_for(int status) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(status, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

[[noreturn]] void fail_with(int status) { fail("cannot match text: {}", message_for(status)); }

bool matched(int status) {
  if (status < 0 && status != PCRE2_ERROR_NOMATCH) fail_with(status);
  return status >= 0;
}

}  // namespace

Regex::Regex(std::string_view pattern) {
  int status = 0;
  PCRE2_SIZE offset = 0;
  code_.reset(pcre2_compile(units(pattern), pattern.size(), PCRE2_UTF | PCRE2_UCP, &status, &offset, nullptr),
              pcre2_code_free);
  if (!code_) fail("the pattern \"{}\" is wrong at byte {}: {}", pattern, offset, message_for(status));
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);
}

bool Regex::contains_match(std::string_view text) const {
  return matched(
      pcre2_match(code_.get(), units(text), text.size(), 0, 0, match_data_for(code_.get()).get(), nullptr));
}

std::vector<std::string_view> Regex::find_all(std::string_view text) const {
  const MatchData data = match_data_for(code_.get());
  const PCRE2_SIZE* range = pcre2_get_ovector_pointer(data.get());
  std::vector<std::string_view> matches;
  size_t start = 0;
  // The first call checks the encoding of the whole text; checking on every call would be quadratic.
  while (matched(pcre2_match(code_.get(), units(text), text.size(), start,
                             PCRE2_NOTEMPTY | (start == 0 ? 0 : PCRE2_NO_UTF_CHECK), data.get(), nullptr))) {
    matches.push_back(text.substr(range[0], range[1] - range[0]));
    start = range[1];
  }
  return matches;
}

std::string Regex::replace_all(std::string_view text, std::string_view replacement) const {
  constexpr uint32_t kOptions =
      PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_EXTENDED | PCRE2_SUBSTITUTE_OVERFLOW_LENGTH;
  std::string result;
  PCRE2_SIZE length = 2 * text.size() + 1;
  int status = 0;
  do {  // A buffer that is too short makes PCRE2 report the length that it needs.
    result.resize(length);
    status = pcre2_substitute(code_.get(), units(text), text.size(), 0, kOptions, nullptr, nullptr,
                              units(replacement), replacement.size(),
                              reinterpret_cast<PCRE2_UCHAR*>(result.data()), &length);
  } while (status == PCRE2_ERROR_NOMEMORY && length > result.size());
  if (status < 0) fail_with(status);
  result.resize(length);
  return result;
}

size_t valid_utf8_length(std::string_view bytes) {
  int status = 0;
  PCRE2_SIZE offset = 0;
  const std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> code(
      pcre2_compile(units(""), 0, PCRE2_UTF, &status, &offset, nullptr), pcre2_code_free);
  const MatchData data = match_data_for(code.get());
  status = pcre2_match(code.get(), units(bytes), bytes.size(), 0, 0, data.get(), nullptr);
  return status >= 0 ? bytes.size() : pcre2_get_startchar(data.get());
}

}  // namespace throng

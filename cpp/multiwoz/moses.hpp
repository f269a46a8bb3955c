#pragma once

#include <string>
#include <string_view>

namespace throng::multiwoz {

/// What Moses's English tokeniser and then its detokeniser make of a text that is in lower case but for its
/// class words. Their rules for Chinese and Japanese are left out.
std::string moses_round_trip(std::string_view text);

}  // namespace throng::multiwoz

#pragma once

#include <string_view>

namespace throng::multiwoz {

/// Whether fuzzywuzzy's `partial_ratio`, on python-Levenshtein, is at least `percent`: whether the shorter
/// text is nearly a part of the longer. It compares bytes.
bool nearly_within(std::string_view a, std::string_view b, int percent = 90);

}  // namespace throng::multiwoz

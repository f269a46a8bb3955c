// Telling when two spellings may be of one thing.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace throng {

/// In lower case, with no accents, and with one space for each run of anything but letters and digits.
std::string plain_spelling(std::string_view text);
/// `plain_spelling` with no spaces, so that "Price range" and "price_range" agree.
std::string bare_spelling(std::string_view text);

/// Pairs of positions, the earlier first, of texts that differ only in accents, spaces, punctuation, "the",
/// "&" for "and", or one letter of a long word. A text is the later of at most one pair.
std::vector<std::pair<size_t, size_t>> near_duplicates(const std::vector<std::string>& texts);

}  // namespace throng

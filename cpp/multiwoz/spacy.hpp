#pragma once

#include <string>
#include <string_view>

namespace throng::multiwoz {

/// The words of spaCy 2's English tokeniser, joined by single spaces. The corpus's spans count these words.
/// Case matters. Of spaCy's special cases, only those that dialogue has a use for are known.
std::string spacy_spaced(std::string_view text);

}  // namespace throng::multiwoz

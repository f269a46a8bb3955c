// How the standardised evaluator brings different systems' responses and states to one form.
#pragma once

#include <set>

#include "multiwoz/strings.hpp"

namespace throng::multiwoz {

/// Lower case with a class word, such as `NAME`, for each placeholder. Placeholders that have no class
/// vanish, and are added to `unknown`.
std::string standard_response(std::string_view response, std::set<std::string>& unknown);

/// `Leave At` becomes `leave`.
std::string standard_slot(std::string_view slot);
/// The spelling that the databases have, or `HH:MM` for a time.
std::string standard_value(std::string_view slot, std::string_view value);

}  // namespace throng::multiwoz

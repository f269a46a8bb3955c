// How domains, intents and slots are spelt in ConvLab-2's files.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "multidomain/acts.hpp"

namespace throng::multidomain {

/// In lower case, as are the next two.
std::string domain_name(Domain domain);
std::string intent_name(Intent intent);
/// As in an act: `addr`.
std::string slot_name(Slot slot);
/// In plain words: `address`.
std::string slot_words(Slot slot);

/// These four ignore case.
std::optional<Domain> find_domain(std::string_view name);
/// The act of `Hotel-Inform`, with no slot.
std::optional<Tuple> find_act(std::string_view name);
std::optional<Slot> find_slot(Domain domain, std::string_view name);
/// The slot of a key of a goal or a database, such as `leaveAt`.
std::optional<Slot> find_field(Domain domain, std::string_view key);

}  // namespace throng::multidomain

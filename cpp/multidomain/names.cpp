#include "multidomain/names.hpp"

#include "multiwoz/strings.hpp"

namespace throng::multidomain {
namespace {

constexpr const char* kDomainNames[kDomains] = {"attraction", "restaurant", "train",   "hotel",  "taxi",
                                                "hospital",   "police",     "booking", "general"};

constexpr const char* kIntentNames[kIntents] = {"inform",    "request",     "recommend", "select", "nooffer",
                                                "offerbook", "offerbooked", "book",      "nobook", "greet",
                                                "bye",       "reqmore",     "welcome",   "thank"};

struct SlotNames {
  const char* act;
  const char* field;
  const char* words;
};

constexpr SlotNames kSlotNames[kSlots] = {
    {"none", "", "nothing"},
    {"addr", "address", "address"},
    {"area", "area", "area"},
    {"arrive", "arriveby", "arrival time"},
    {"car", "car type", "type of car"},
    {"choice", "", "number of options"},
    {"day", "day", "day"},
    {"department", "department", "department"},
    {"depart", "departure", "starting point"},
    {"dest", "destination", "destination"},
    {"time", "duration", "travel time"},
    {"fee", "entrance fee", "entrance fee"},
    {"food", "food", "food"},
    {"id", "trainid", "number"},
    {"internet", "internet", "internet"},
    {"leave", "leaveat", "departure time"},
    {"name", "name", "name"},
    {"notbook", "", "booking"},
    {"parking", "parking", "parking"},
    {"people", "people", "number of people"},
    {"phone", "phone", "phone number"},
    {"post", "postcode", "postcode"},
    {"price", "pricerange", "price range"},
    {"ref", "", "reference number"},
    {"stars", "stars", "star rating"},
    {"stay", "stay", "number of nights"},
    {"ticket", "price", "fare"},
    {"time", "time", "time"},
    {"type", "type", "type"},
};

template <class Item, class Name>
std::optional<Item> find(int count, std::string_view text, Name name_of) {
  const std::string wanted = multiwoz::lowered(text);
  for (int index = 0; index < count && !wanted.empty(); ++index) {
    if (wanted == name_of(index)) return static_cast<Item>(index);
  }
  return std::nullopt;
}

}  // namespace

std::string domain_name(Domain domain) { return kDomainNames[domain]; }
std::string intent_name(Intent intent) { return kIntentNames[static_cast<int>(intent)]; }
std::string slot_name(Slot slot) { return kSlotNames[slot].act; }
std::string slot_words(Slot slot) { return kSlotNames[slot].words; }

std::optional<Domain> find_domain(std::string_view name) {
  return find<Domain>(kDomains, name, [](int index) { return kDomainNames[index]; });
}

std::optional<Tuple> find_act(std::string_view name) {
  const size_t dash = name.find('-');
  if (dash == std::string_view::npos) return std::nullopt;
  const auto domain = find_domain(name.substr(0, dash));
  const auto intent =
      find<Intent>(kIntents, name.substr(dash + 1), [](int index) { return kIntentNames[index]; });
  return domain && intent ? std::optional(Tuple::of(*domain, *intent)) : std::nullopt;
}

std::optional<Slot> find_slot(Domain domain, std::string_view name) {
  const auto slot = find<Slot>(kSlots, name, [](int index) { return kSlotNames[index].act; });
  return slot == kDuration && domain != kTrain ? kTime : slot;
}

std::optional<Slot> find_field(Domain domain, std::string_view key) {
  const auto slot = find<Slot>(kSlots, key, [](int index) { return kSlotNames[index].field; });
  return slot == kTicket && domain != kTrain ? std::nullopt : slot;
}

}  // namespace throng::multidomain

#include "multiwoz/belief.hpp"

namespace throng::multiwoz {
namespace {

bool is_slot_word(std::string_view word) {
  return is_one_of(word, {"name",  "area",       "price",       "type",     "reference", "phone",
                          "food",  "address",    "leave",       "postcode", "id",        "arrive",
                          "stars", "day",        "destination", "car",      "departure", "time",
                          "stay",  "pricerange", "department",  "people",   "internet",  "parking"});
}

/// Minutes since midnight, or -1 for anything but `H:M`.
int minutes_of(std::string_view time) {
  const size_t colon = time.find(':');
  if (colon == std::string_view::npos) return -1;
  const int hours = small_number(trimmed(time.substr(0, colon)));
  const int minutes = small_number(trimmed(time.substr(colon + 1)));
  return hours < 0 || minutes < 0 ? -1 : 60 * hours + minutes;
}

bool is_for_booking(const std::string& domain, const std::string& slot) {
  return is_one_of(slot, {"people", "stay"}) || (domain == "hotel" && slot == "day") ||
         (domain == "restaurant" && is_one_of(slot, {"day", "time"}));
}

}  // namespace

std::string belief_span(const State& state) {
  std::string span;
  for (const auto& [domain, slots] : state) {
    if (!slots.empty()) span.append(" [").append(domain).append("]");
    for (const auto& [slot, value] : slots) span.append(" ").append(slot).append(" ").append(value);
  }
  return single_spaced(span);
}

State parse_belief_span(std::string_view span) {
  const auto words = word_views(span);
  State state;
  std::string_view domain;
  std::string* value = nullptr;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    if (word.starts_with('[') && word.ends_with(']')) {
      domain = word.substr(1, word.size() - 2);
      value = nullptr;
    } else if (is_slot_word(word)) {
      const bool possessive = word == "people" && i + 1 < words.size() && words[i + 1] == "'s";
      value = domain.empty() || possessive ? nullptr : &entry(entry(state, domain), word);
      if (value != nullptr) value->clear();
    } else if (value != nullptr) {
      value->append(value->empty() ? "" : " ").append(word);
    }
  }
  for (auto& [name, slots] : state)
    std::erase_if(slots, [](const auto& slot) { return slot.second.empty(); });
  std::erase_if(state, [](const auto& part) { return part.second.empty(); });
  return state;
}

DamdDatabase::DamdDatabase(const Databases& cleaned, TrainTimes times) : times_(times) {
  for (const auto& [domain, rows] : cleaned) {
    if (has_venues(domain)) tables_.emplace_back(domain, Table(rows));
  }
}

Table::Rows DamdDatabase::rows(const std::string& domain, const Slots& constraints) const {
  const Table* table = lookup(tables_, domain);
  const auto is_blank = [](const auto& slot) { return is_one_of(slot.second, {"", "not mentioned"}); };
  if (table == nullptr || std::all_of(constraints.begin(), constraints.end(), is_blank)) return {};
  if (const std::string* name = lookup(constraints, "name")) {
    Table::Rows named = table->all();
    table->keep(named, "name", [name](const std::string& field) { return field == *name; });
    if (!named.empty()) return {named.front()};
  }
  Table::Rows result = table->all();
  for (const auto& [slot, value] : constraints) {
    if (slot == "name" || is_for_booking(domain, slot)) continue;
    if (is_one_of(value, {"", "not mentioned", "dontcare", "dont care", "don't care", "do n't care"}))
      continue;
    if (slot == "leave" || slot == "arrive") {
      const int limit = minutes_of(value);
      const bool at_least = (slot == "leave") == (times_ == TrainTimes::kCorrect);
      table->keep(result, slot, [&](const std::string& field) {
        return limit >= 0 && (at_least ? minutes_of(field) >= limit : minutes_of(field) <= limit);
      });
    } else {
      const std::string wanted = value == "free" ? "yes" : value;
      table->keep(result, slot, [&wanted](const std::string& field) { return field == wanted; });
    }
  }
  return result;
}

Venues DamdDatabase::venues(const std::string& domain, const Slots& constraints) const {
  const Table* table = lookup(tables_, domain);
  if (table == nullptr) return {};
  return table->venues(rows(domain, constraints), domain == "train" ? "id" : "name");
}

int DamdDatabase::match_class(const std::string& domain, const State& belief) const {
  const Slots* constraints = lookup(belief, domain);
  if (!has_venues(domain) || constraints == nullptr || constraints->empty()) return -1;
  const size_t count = rows(domain, *constraints).size();
  const size_t few = domain == "train" ? 5 : 1;
  const size_t some = domain == "train" ? 10 : 3;
  return count == 0 ? 0 : (count <= few ? 1 : (count <= some ? 2 : 3));
}

}  // namespace throng::multiwoz

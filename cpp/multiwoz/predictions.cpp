#include "multiwoz/predictions.hpp"

#include <unordered_set>

#include "data/archive.hpp"
#include "multiwoz/json_reader.hpp"

namespace throng::multiwoz {
namespace {

template <class T>
ByTurn<T> read_by_turn(const Path& path, T (*read_turn)(Element)) {
  ByTurn<T> result;
  std::unordered_set<std::string> ids;
  const JsonDocument document(read_unpacked_text(path), path.string());
  for_each_dialogue(document, path.string(), [&](std::string_view name, Element value) {
    auto& [id, turns] = result.emplace_back(dialogue_id(name), std::vector<T>());
    require(ids.insert(id).second, "it is there twice");
    for (const Element turn : as_array(value, "its turns")) {
      try {
        turns.push_back(read_turn(turn));
      } catch (const Error& error) {
        fail("in turn {}, {}", turns.size() + 1, error.what());
      }
    }
  });
  require(!result.empty(), "{} holds no dialogues", path.string());
  return result;
}

State state_from(Element element) {
  State state;
  for (const auto [domain, values] : as_object(element, "the state")) {
    Slots& slots = entry(state, domain);
    for (const auto [slot, value] : as_object(values, domain)) {
      if (value.is_null() || (slot == "booked" && !value.is_string())) continue;
      entry(slots, slot) = value.is_int64() ? simdjson::minify(value) : std::string(as_text(value, slot));
    }
  }
  return state;
}

Words domains_from(Element element) {
  Words domains;
  for (const Element name : as_array(element, "the domains")) domains.emplace_back(as_text(name, "a domain"));
  return domains;
}

std::string reference_from(Element element) { return std::string(as_text(element, "the reference")); }

PredictedTurn prediction_from(Element element) {
  const auto fields = as_object(element, "the turn");
  PredictedTurn turn{std::string(as_text(member(fields, "response"), "the response"))};
  for (const auto [key, value] : fields) {
    if (key == "state") turn.state = state_from(value);
    if (key == "active_domains") turn.active_domains = domains_from(value);
  }
  return turn;
}

}  // namespace

Predictions read_predictions(const Path& path) { return read_by_turn(path, prediction_from); }
ByTurn<std::string> read_references(const Path& path) { return read_by_turn(path, reference_from); }
ByTurn<State> read_states(const Path& path) { return read_by_turn(path, state_from); }
ByTurn<Words> read_booked_domains(const Path& path) { return read_by_turn(path, domains_from); }

}  // namespace throng::multiwoz

#include "chat/typed_acts.hpp"

#include "chat/system.hpp"
#include "multidomain/names.hpp"
#include "multiwoz/strings.hpp"

namespace throng::chat {
namespace {

namespace md = multidomain;
using multiwoz::lowered;
using multiwoz::trimmed;

/// A line, less the domain and the intent that it may start with.
struct Opened {
  md::Domain domain;
  bool requests;
  std::string rest;
};

Opened opened(const std::string& line, md::Domain topic) {
  static const Regex first_word(R"(^[\w-]+)");
  static const Regex wrapping(R"(^[\s:]*\((.*)\)$|^[\s:]+)");
  const auto found = first_word.find_all(line);
  const std::string_view head = found.empty() ? "" : found.front();
  const auto act = md::find_act(head);
  const auto domain = act ? act->domain() : md::find_domain(head);
  const std::string rest = wrapping.replace_all(line.substr(domain ? head.size() : 0), "${1:-}");
  const bool informs = rest.empty() || multiwoz::contains(rest, "=");
  const md::Intent intent = act ? act->intent() : (informs ? md::Intent::kInform : md::Intent::kRequest);
  const Opened result{domain.value_or(topic), intent == md::Intent::kRequest, rest};
  if (result.domain >= md::kRealDomains || intent != (informs ? md::Intent::kInform : md::Intent::kRequest))
    throw Unreadable(kActExamples);
  return result;
}

}  // namespace

ActReader::ActReader(const md::World& world) : world_(world) {
  for (int value = md::kDontCare; value < md::kFirstReference; ++value)
    values_[lowered(world.text(value))].push_back(value);
}

md::Slot ActReader::slot_named(md::Domain domain, std::string_view name) const {
  const md::Schema& schema = world_.tables().schemas[domain];
  const uint32_t known =
      (schema.sayable | schema.search | schema.booking | schema.requestable) & ~bit(md::kNoSlot);
  for (const auto slot : {md::find_slot(domain, name), md::find_field(domain, name)}) {
    if (slot && has_bit(known, *slot)) return *slot;
  }
  Words names;
  for (uint32_t left = known; left != 0; left &= left - 1)
    names.push_back(md::slot_name(static_cast<md::Slot>(lowest_bit(left))));
  throw Unreadable(fmt::format("The {} domain has no slot \"{}\"; it has {}. Type /help for examples.",
                               md::domain_name(domain), name, join(names, ", ")));
}

md::Value ActReader::value_named(md::Domain domain, md::Slot slot, std::string_view text) const {
  const std::string wanted = lowered(text);
  if (wanted == "any" && slot != md::kChoice) return md::kDontCare;
  const auto found = values_.find(wanted);
  if (wanted.empty() || found == values_.end())
    throw Unreadable(fmt::format("No database or goal has the value \"{}\".", text));
  // Of spellings that differ in case, the tracker knows only those that the data gives this slot.
  return std::ranges::max(found->second, {}, [&](md::Value value) {
    return std::pair(world_.tables().meaning(domain, slot, value).tracked != md::kEmpty,
                     world_.text(value) == text);
  });
}

md::UserUtterance ActReader::read(const std::string& line, md::Domain topic) const {
  static const Regex farewell(R"((?i)^(general-(bye|thank)(\(\))?|(good ?)?bye[.!]?)$)");
  static const Regex pair(R"([^\s,].*?(?=[\s,]+\w+\s*=|[\s,]*$))");
  static const Regex name(R"([^\s,?]+)");
  md::UserUtterance said;
  if (farewell.contains_match(line)) {
    said.add(md::Tuple::of(md::kGeneral, md::Intent::kBye));
    return said;
  }
  const auto [domain, requests, rest] = opened(line, topic);
  uint32_t seen = 0;
  for (const std::string_view item : (requests ? name : pair).find_all(rest)) {
    const size_t equals = item.find('=');
    if (!requests && equals == std::string_view::npos) throw Unreadable(kActExamples);
    const md::Slot slot = slot_named(domain, trimmed(item.substr(0, equals)));
    if (has_bit(seen, slot)) throw Unreadable(fmt::format("That names {} twice.", md::slot_name(slot)));
    if (said.size == std::ssize(said.items)) throw Unreadable("That is too many slots for one turn.");
    seen |= bit(slot);
    said.add(requests ? md::Tuple::of(domain, md::Intent::kRequest, slot, md::kAsk)
                      : md::Tuple::of(domain, md::Intent::kInform, slot,
                                      value_named(domain, slot, trimmed(item.substr(equals + 1)))));
  }
  if (said.empty() && requests) throw Unreadable(kActExamples);
  if (said.empty()) said.add(md::Tuple::of(domain, md::Intent::kInform));
  return said;
}

}  // namespace throng::chat

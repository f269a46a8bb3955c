#include "chat/ubar_text.hpp"

#include <fmt/core.h>

#include <numeric>

#include "multiwoz/spacy.hpp"

namespace throng::chat {
namespace {

using multiwoz::entry;
using multiwoz::has_word;
using multiwoz::is_one_of;
using multiwoz::lookup;
using multiwoz::Slots;
using multiwoz::State;
using multiwoz::word_views;

bool is_domain(std::string_view word) {
  return multiwoz::has_venues(word) || is_one_of(word, {"taxi", "police", "hospital"});
}

/// Empty for any word but one such as `[hotel]`.
std::string_view marked_domain(std::string_view word) {
  const std::string_view inside = word.starts_with('[') ? word.substr(1, word.size() - 2) : "";
  return is_domain(inside) ? inside : "";
}

/// The first domain under which the acts list `slot`, or else their last.
std::string domain_of_slot(std::string_view acts, std::string_view slot, std::string domain) {
  for (const std::string_view word : word_views(acts)) {
    if (word == slot) break;
    if (!marked_domain(word).empty()) domain = marked_domain(word);
  }
  return domain;
}

/// Closes up the marks, clitics and endings that the corpus sets apart.
std::string closed_up(const std::string& text) {
  static const Regex gap(R"( (?=[.,?!:](?!\w)|(?:n't|'s|'ll|'re|'m|'ve|'d)\b)| -(?=(?:s|ly|er)\b))");
  return gap.replace_all(text, "");
}

}  // namespace

std::string as_corpus_text(const multiwoz::Cleaner& cleaner, std::string text) {
  static const Regex bracket(R"([<>\[\]])");
  text = multiwoz::lowered(multiwoz::spacy_spaced(bracket.replace_all(text, " ")));
  return multiwoz::single_spaced(cleaner.text(text));
}

std::string domain_of_turn(const State& before, const State& after, std::string_view user,
                           const std::string& previous) {
  std::string changed;
  for (const auto& [domain, slots] : after) {
    const Slots* old = lookup(before, domain);
    const bool differs = old == nullptr || !std::ranges::is_permutation(*old, slots);
    if (differs && is_domain(domain) && (changed.empty() || changed == previous)) changed = domain;
  }
  if (!changed.empty()) return changed;
  std::string named = previous;
  for (std::string_view word : word_views(user)) {
    if (word.ends_with('s')) word.remove_suffix(1);
    if (is_domain(word)) named = word;
  }
  return named;
}

std::string domain_of_acts(std::string_view acts, const std::string& otherwise) {
  return domain_of_slot(acts, "", otherwise);
}

Filler::Filler(multiwoz::Databases raw, const multiwoz::Databases& cleaned)
    : rows_(std::move(raw)), database_(cleaned, multiwoz::TrainTimes::kCorrect) {
  for (auto& [domain, rows] : rows_) {
    for (Slots& row : rows) {
      for (auto& [slot, value] : row) slot = multiwoz::short_slot(multiwoz::lowered(slot));
    }
  }
}

void Filler::start(RandomKey key) {
  key_ = key;
  subjects_.clear();
}

std::string Filler::field(const std::string& domain, int row, const std::string& slot) const {
  const Slots& fields = (*lookup(rows_, domain))[row];
  // Other rows have an id too, but it is only a number in their file.
  const std::string* value = slot == "id" && domain != "train" ? nullptr : lookup(fields, slot);
  if (value == nullptr && is_one_of(slot, {"price", "pricerange"}))
    value = lookup(fields, slot == "price" ? "pricerange" : "price");
  return value == nullptr || *value == "?" ? "" : *value;
}

Filler::Offer Filler::offer_for(const std::string& domain, const State& belief) {
  Offer offer{domain, lookup(belief, domain) != nullptr ? *lookup(belief, domain) : Slots(), {}};
  std::erase_if(offer.wanted, [](const auto& slot) { return slot.second.ends_with("care"); });
  const std::vector<Slots>* table = lookup(rows_, domain);
  if (table == nullptr) return offer;
  std::vector<int>& rows = offer.rows;
  if (multiwoz::has_venues(domain) && !offer.wanted.empty()) {
    rows = database_.rows(domain, offer.wanted);
  } else {
    rows.resize(table->size());
    std::iota(rows.begin(), rows.end(), 0);
  }
  if (const std::string* department = lookup(offer.wanted, "department"))
    std::erase_if(
        rows, [&](int row) { return multiwoz::lowered(field(domain, row, "department")) != *department; });
  // Someone who must arrive in time wants the last train that does, not the first of the day.
  if (lookup(offer.wanted, "arrive") != nullptr && lookup(offer.wanted, "leave") == nullptr)
    std::ranges::stable_sort(rows, std::greater(), [&](int row) { return field(domain, row, "arrive"); });
  if (const int* subject = lookup(subjects_, domain))
    std::ranges::stable_partition(rows, [&](int row) { return row == *subject; });
  return offer;
}

std::string Filler::made_up(const Offer& offer, const std::string& slot) const {
  RandomKey key = key_;
  for (const char letter : offer.domain + slot) key = key.at(letter);
  if (slot == "reference")
    return fmt::format("{:08X}", key.at(offer.rows.empty() ? 0 : offer.rows[0]).bits >> 32);
  if (slot == "phone") return fmt::format("07700900{:03}", key.below(1000));
  // The taxi's rows are its colours, and then its ten makes.
  constexpr int kMakes = 10;
  return offer.rows.size() < kMakes ? "" : field(offer.domain, offer.rows.back() - key.below(kMakes), "car");
}

std::string Filler::next_value(Offer& offer, const std::string& slot) const {
  if (slot == "choice") return multiwoz::has_venues(offer.domain) ? std::to_string(offer.rows.size()) : "";
  if (slot == "reference" || (offer.domain == "taxi" && is_one_of(slot, {"car", "phone"})))
    return made_up(offer, slot);
  if (is_one_of(slot, {"name", "id"}) && !entry(offer.told, slot).empty() &&
      offer.current + 1 < offer.rows.size()) {
    ++offer.current;
    offer.told.clear();
  }
  // "[value_area] or [value_area]" lists what the rows have, but an address twice is still one row's.
  const bool lists = !is_one_of(slot, {"name", "id", "address", "phone", "postcode"});
  Words& told = entry(offer.told, slot);
  for (size_t at = offer.current; at < offer.rows.size(); ++at) {
    const std::string value = field(offer.domain, offer.rows[at], slot);
    if (value.empty()) break;
    if (!lists || !has_word(told, value)) return told.emplace_back(value);
  }
  if (!told.empty()) return told.back();
  const std::string* wanted = lookup(offer.wanted, slot == "price" ? "pricerange" : slot);
  return wanted != nullptr ? *wanted : "";
}

std::string Filler::fill(std::string response, std::string_view acts, const std::string& domain,
                         const State& belief) {
  static const Regex placeholder(R"(\[value_\w+\])");
  static const Regex other_token(R"( ?(\[\w+\]|<[\w|]+>))");
  multiwoz::Ordered<Offer> offers;
  multiwoz::substitute(response, placeholder, [&](std::string_view name) {
    const std::string slot(name.substr(name.find('_') + 1, name.size() - name.find('_') - 2));
    const std::string about = domain_of_slot(acts, slot, domain);
    if (lookup(offers, about) == nullptr) entry(offers, about) = offer_for(about, belief);
    Offer& offer = entry(offers, about);
    if (slot != "choice" && !offer.rows.empty()) entry(subjects_, about) = offer.rows.front();
    const std::string value = next_value(offer, slot);
    return value.empty() ? "unknown" : value;
  });
  return closed_up(multiwoz::single_spaced(other_token.replace_all(response, "")));
}

}  // namespace throng::chat

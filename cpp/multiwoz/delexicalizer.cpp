#include "multiwoz/delexicalizer.hpp"

namespace throng::multiwoz {
namespace {

std::string placeholder(const std::string& slot) { return "[value_" + slot + "]"; }

bool is_in_dictionary(const std::string& domain, const std::string& slot) {
  if (slot == "id") return false;
  if (domain == "train") return slot != "price";
  if (!has_venues(domain)) return true;
  if (is_one_of(slot, {"location", "phone", "postcode"})) return false;
  if (domain == "hotel")
    return !is_one_of(slot, {"internet", "parking", "stars", "price", "takesbookings", "n"});
  if (domain == "attraction") return !is_one_of(slot, {"price", "pricerange", "openhours"});
  return !is_one_of(slot, {"introduction", "signature", "type"});
}

std::string by_spans(std::string_view reply, std::span<const Span> spans) {
  const auto views = word_views(reply);
  Words words(views.begin(), views.end());
  const int count = static_cast<int>(words.size());
  for (const Span& span : spans) {
    if (span.slot == "open" || span.first < 0 || span.first >= count) continue;
    for (int i = span.first; i <= std::min(span.last, count - 1); ++i) words[i].clear();
    words[span.first] = placeholder(span.slot);
  }
  std::string text = single_spaced(join(words));
  substitute(text, "[value_address] , [value_address] , [value_address]", "[value_address]");
  substitute(text, "[value_address] , [value_address]", "[value_address]");
  substitute(text, "[value_name] [value_name]", "[value_name]");
  substitute(text, "[value_name]([value_phone] )", "[value_name] ( [value_phone] )");
  return text;
}

}  // namespace

Delexicalizer::Delexicalizer(Cleaner& cleaner, const Databases& cleaned) : cleaner_(cleaner) {
  Words values;
  std::unordered_map<std::string, std::string> slots;
  const auto add = [&](const std::string& value, const std::string& slot) {
    const auto [known, is_new] = slots.try_emplace(value, slot);
    if (is_new) values.push_back(value);
    return std::exchange(known->second, slot) == slot;
  };
  // DAMD cleans the values once more here.
  for (const auto& [domain, rows] : cleaner.databases(cleaned)) {
    for (const Slots& row : rows) {
      for (const auto& [slot, value] : row) {
        if (is_in_dictionary(domain, slot) && !add(value, slot)) ambiguous_.insert(value);
      }
    }
  }
  for (const char* address : {"parkside", "parkside, cambridge", "hills road", "hills rd"})
    add(address, "address");
  add("cambridge belfry", "name");

  for (const std::string& value : values) {
    if (ambiguous_.contains(value) || value == "cambridge") continue;
    (contains(value, " ") ? phrases_.emplace_back(value, "").second : words_[value]) =
        placeholder(slots[value]);
  }
  ambiguous_.erase("cambridge");
  std::stable_sort(phrases_.begin(), phrases_.end(),
                   [](const auto& a, const auto& b) { return a.first.size() > b.first.size(); });
}

std::string Delexicalizer::response(std::string_view reply, std::span<const Span> spans) const {
  return spans.empty() ? by_dictionary(reply) : cleaner_.text(by_spans(reply, spans));
}

std::string Delexicalizer::by_dictionary(std::string_view reply) const {
  static const Rewrite patterns[] = {
      {"", Regex(R"(\d{5}\s?\d{5,7})"), "[value_phone]"},
      {"star", Regex(R"(\d[\s-]stars?)"), "[value_stars]"},
      {"", Regex(R"(\$\d+|\d+.?\d*\s(?:pound|gbp)s?)"), "[value_price]"},
      {"tr", Regex(R"(tr\d{4})"), "[value_id]"},
      {"", Regex(R"((?:[a-z][. ]?){2}\d\d?[, ]+\d(?:[. ]?[a-z]){2}|[a-z]{2}\d\d[a-z]{2})"),
       "[value_postcode]"},
  };
  std::string text = cleaner_.text(reply);
  if (std::any_of(text.begin(), text.end(), is_digit)) rewrite(text, patterns);
  for (const auto& [phrase, replacement] : phrases_) substitute(text, phrase, replacement);
  Words words;
  for (const std::string_view word : word_views(text)) {
    const auto found = words_.find(words.emplace_back(word));
    if (found != words_.end()) words.back() = found->second;
  }
  text = join(words);
  replace_ambiguous(text);
  substitute(text, "[value_car] [value_car]", "[value_car]");
  return text;
}

/// The nearest cue before a value's first occurrence decides for all of them.
void Delexicalizer::replace_ambiguous(std::string& text) const {
  for (const std::string& value : ambiguous_) {
    const size_t at = contains(text, value) ? text.find(" " + value) : std::string::npos;
    if (at == std::string::npos) continue;
    const bool is_time = contains(value, ":");
    std::string slot;
    for (const std::string_view cue : word_views(std::string_view(text).substr(0, at))) {
      if (is_one_of(cue, {"arrive", "arrives", "arrived", "arriving", "arrival", "destination", "there",
                          "reach", "to", "by", "before"})) {
        slot = is_time ? "arrive" : "destination";
      } else if (is_one_of(cue, {"leave", "leaves", "leaving", "depart", "departs", "departing", "departure",
                                 "from", "after", "pulls"})) {
        slot = is_time ? "leave" : "departure";
      }
    }
    if (!slot.empty()) substitute(text, " " + value, " " + placeholder(slot));
  }
}

}  // namespace throng::multiwoz

#include "multiwoz/cleaner.hpp"

#include "core/error.hpp"
#include "multiwoz/spacy.hpp"

namespace throng::multiwoz {
namespace {

constexpr const char* kDontCare = "do n't care";

struct Repair {
  std::string_view domains;
  std::string_view slot;
  std::string_view wrong;  ///< Each spelling between bars.
  std::string_view right;
};

constexpr Repair kRepairs[] = {
    {"attraction", "name", "|t|", ""},
    {"attraction", "name", "|trinity|", "trinity college"},
    {"attraction", "area", "|town centre|cent|center|ce|", "centre"},
    {"attraction hotel", "area", "|we|", "west"},
    {"attraction", "area", "|ely|in town|museum|norwich|same area as hotel|", ""},
    {"attraction", "type", "|m|mus|musuem|", "museum"},
    {"attraction", "type", "|art|architectural|", "architecture"},
    {"attraction", "type", "|churches|", "church"},
    {"attraction", "type", "|coll|", "college"},
    {"attraction", "type", "|concert|concerthall|", "concert hall"},
    {"attraction", "type", "|night club|", "nightclub"},
    {"attraction", "type", "|mutiple sports|mutliple sports|sports|galleria|", "multiple sports"},
    {"attraction", "type", "|pool|", "swimming pool"},
    {"attraction", "type", "|fun|", "entertainment"},
    {"attraction", "type", "|ol|science|gastropub|la raza|", ""},
    {"hotel", "area", "|cen|centre of town|near city center|center|", "centre"},
    {"hotel", "area", "|east area|east side|", "east"},
    {"hotel", "area", "|in the north|north part of town|", "north"},
    {"hotel", "name", "|uni|university arms|", "university arms hotel"},
    {"hotel", "name", "|acron|", "acorn guest house"},
    {"hotel", "name", "|ashley|", "ashley hotel"},
    {"hotel", "name", "|la|", "la margherit"},
    {"hotel", "name", "|no|", ""},
    {"hotel", "internet", "|does not|", "no"},
    {"hotel", "internet", "|y|free|free internet|", "yes"},
    {"hotel", "internet", "|4|", ""},
    {"hotel", "parking", "|n|", "no"},
    {"hotel", "parking", "|y|free parking|", "yes"},
    {"hotel", "pricerange", "|any|", kDontCare},
    {"hotel restaurant", "pricerange", "|inexpensive|", "cheap"},
    {"hotel", "pricerange", "|2|4|", ""},
    {"hotel", "stars", "|4-star|4 star|4 stars|", "4"},
    {"hotel restaurant", "day", "|monda|", "monday"},
    {"hotel restaurant", "day", "|t|", "tuesday"},
    {"restaurant", "area", "|center|scentre|center of town|city center|cb30aq|town center|", "centre"},
    {"restaurant", "area", "|centre of cambridge|city centre|", "centre"},
    {"restaurant", "area", "|west part of town|", "west"},
    {"restaurant", "area", "|n|", "north"},
    {"restaurant", "area", "|the south|", "south"},
    {"restaurant", "pricerange", "|mode|mo|", "moderate"},
    {"restaurant", "pricerange", "|ch|", "cheap"},
    {"restaurant", "pricerange", "|not|", ""},
    {"restaurant", "food", "|barbecue|", "barbeque"},
    {"restaurant", "time", "|1330|", "13:30"},
    {"restaurant", "time", "|1430|", "14:30"},
    {"restaurant", "time", "|1830|", "18:30"},
    {"restaurant", "time", "|9|", "09:00"},
    {"train", "day", "|doesnt care|", kDontCare},
};

std::string repaired(const std::string& domain, const std::string& slot, const std::string& value) {
  const std::string barred = "|" + value + "|";
  for (const Repair& repair : kRepairs) {
    if (repair.slot == slot && contains(repair.domains, domain) && contains(repair.wrong, barred) &&
        !contains(value, "|")) {
      return std::string(repair.right);
    }
  }
  if (value == "not mentioned" || value == kDontCare) return value == kDontCare ? value : "";
  if (domain == "hotel" && slot == "type" && !is_one_of(value, {"hotel", "guest house"})) return "";
  if (domain == "restaurant" && slot == "area" &&
      !is_one_of(value, {"centre", "north", "south", "east", "west"})) {
    return "";
  }
  return is_one_of(value, {"dont care", "do nt care", "doesn't care"}) ? kDontCare : value;
}

void clean_times(std::string& text) {
  static const Rewrite mornings[] = {{"m", Regex(R"((\d) ([ap]\.?m))"), "$1$2"},
                                     {":", Regex(R"((?<!\d)(\d:\d+)(?:am)?)"), "0$1"},
                                     {"am", Regex(R"((?<!\d)(\d)am)"), "0$1:00"}};
  static const Regex bare_hour("(?<![0-9])[0-9]pm");
  static const Regex with_minutes("[0-9]{1,6}:[0-9]+pm");
  static const Rewrite leftover[] = {{"m", Regex(R"((\d)a\.?m)"), "$1"}};
  if (std::none_of(text.begin(), text.end(), is_digit)) return;
  rewrite(text, mornings);
  if (contains(text, "pm")) {
    substitute(text, bare_hour,
               [](std::string_view time) { return fmt::format("{}:00", time[0] - '0' + 12); });
    substitute(text, with_minutes, [](std::string_view time) {
      const size_t colon = time.find(':');
      return fmt::format("{}{}", small_number(time.substr(0, colon)) + 12,
                         time.substr(colon, time.size() - colon - 2));
    });
  }
  rewrite(text, leftover);
}

}  // namespace

std::string short_slot(std::string_view slot) {
  static const Slots names{{"leaveat", "leave"}, {"arriveby", "arrive"},    {"trainid", "id"},
                           {"duration", "time"}, {"entrance fee", "price"}, {"car type", "car"}};
  return renamed(names, slot);
}

Cleaner::Cleaner(std::string_view mapping) {
  for (const std::string_view line : Regex(R"([^\r\n]+)").find_all(mapping)) {
    const size_t tab = line.find('\t');
    require(tab != std::string_view::npos, "the line \"{}\" of mapping.pair has no tab", line);
    mapping_.emplace_back(fmt::format(" {} ", line.substr(0, tab)),
                          fmt::format(" {} ", line.substr(tab + 1)));
  }
}

std::string Cleaner::text(std::string_view text) const {
  static const Slots marks{{"’", "'"},  {"‘", "'"},     {";", ","},
                           {"\"", " "}, {"/", " and "}, {"don't", "do n't"}};
  static const Rewrite repairs[] = {
      {"c.b ", Regex(R"(c\.b (\d), (\d) ([a-z])\.([a-z]))"), "cb$1$2$3$4"},
      {"1 7 d", Regex("c.b. ?1 7 d.y"), "cb17dy"},
      {"25, 9 a", Regex("c.b 25, 9 a.q"), "cb259aq"},
      {"b2, 1 u", Regex("c.b2, 1 u.f"), "cb21uf"},
      {"1,2 q", Regex("c.b 1,2 q.a"), "cb12qa"},
      {"0-122", Regex("0-122-336-5664"), "01223365664"},
      {"postcodecb", Regex("postcodecb21rs"), "postcode cb21rs"},
      {".d", Regex(R"(i\.d)"), "id"},
      {"i d ", Regex(" i d "), "id"},
      {"depature", Regex("depature"), "departure"},
      {"depearting", Regex("depearting"), "departing"},
      {"-type", Regex("-type"), " type"},
      {"&", Regex(R"(b\s?&\s?b)"), "bed and breakfast"},
      {"b and b", Regex("b and b"), "bed and breakfast"},
      {"guesthouse", Regex("guesthouses?"), "guest house"},
      {"gpool", Regex("swimmingpools?"), "swimming pool"},
      {"wo n't", Regex("wo n't"), "will not"},
      {"'d ", Regex(" 'd "), " would "},
      {"'m ", Regex(" 'm "), " am "},
      {"'ve ", Regex(" 've "), " have "},
      {"'", Regex("^'|'$"), ""},
      {".", Regex(R"(([a-z]+)\.([a-z]))"), "$1 . $2"},
      {". ", Regex(R"((\w)\.\.? )"), "$1 . "},
  };
  std::string result(trimmed(text));
  for (const auto& [from, to] : marks) substitute(result, from, to);
  clean_times(result);
  rewrite(result, repairs);
  result = " " + result + " ";
  for (const auto& [from, to] : mapping_) {
    // A search that starts with a space would stop at every word.
    if (contains(result, std::string_view(from).substr(1))) substitute(result, from, to);
  }
  return result.substr(1, result.size() - 2);
}

const std::string& Cleaner::value(const std::string& domain, const std::string& slot,
                                  const std::string& raw) {
  const auto [known, is_new] = values_.try_emplace(domain + '\t' + slot + '\t' + raw);
  if (is_new) {
    known->second = repaired(domain, slot, text(lowered(raw)));
    if (word_views(known->second).size() > 1) known->second = spacy_spaced(known->second);
  }
  return known->second;
}

Slots Cleaner::slots(const std::string& domain, const Slots& raw) {
  Slots cleaned;
  for (const auto& [slot, text] : raw) {
    const std::string& result = value(domain, slot, text);
    if (!result.empty()) entry(cleaned, short_slot(slot)) = result;
  }
  return cleaned;
}

Databases Cleaner::databases(const Databases& raw) {
  Databases cleaned;
  for (const auto& [domain, rows] : raw) {
    auto& table = entry(cleaned, domain);
    for (const Slots& row : rows) {
      Slots& fields = table.emplace_back();
      for (const auto& [name, text] : row) {
        const std::string slot = lowered(name);
        const std::string& result = value(domain, slot, text);
        // Unlike in a state, values of one word are split too.
        entry(fields, short_slot(slot)) = contains(result, " ") ? result : spacy_spaced(result);
      }
    }
  }
  return cleaned;
}

}  // namespace throng::multiwoz

#include "multiwoz/standard_text.hpp"

#include <fmt/core.h>

#include <map>

#include "multiwoz/moses.hpp"

namespace throng::multiwoz {
namespace {

struct Spelling {
  const char* word;
  const char* slots;
  const char* prefixes;  ///< `-` stands for none.
};

/// The evaluator accepts just these combinations.
constexpr Spelling kSpellings[] = {
    {"ADDRESS", "address", "- value attraction hospital hotel police restaurant"},
    {"NAME", "name", "- value attraction hospital hotel police restaurant"},
    {"POST", "postcode", "- value attraction hospital hotel police restaurant"},
    {"PHONE", "phone", "- value attraction hospital hotel police restaurant taxi"},
    {"AREA", "area", "- value attraction hotel restaurant"},
    {"TIME", "booktime", "-"},
    {"TIME", "time", "- value"},
    {"TIME", "duration", "- value train"},
    {"TIME", "arriveby leaveat", "- taxi train"},
    {"TIME", "arrive leave", "value train"},
    {"DAY", "day", "- value train"},
    {"DAY", "bookday", "-"},
    {"PLACE", "departure destination", "- value taxi train"},
    {"PLACE", "place", "value"},
    {"FOOD", "food", "- value restaurant"},
    {"PRICE", "price", "- value attraction train"},
    {"PRICE", "entrancefee", "- attraction"},
    {"PRICE", "pricerange", "- value attraction hotel restaurant"},
    {"REFERENCE", "reference", "- value attraction hotel restaurant train"},
    {"REFERENCE", "ref", "-"},
    {"COUNT", "stars", "- value hotel"},
    {"COUNT", "stay people", "- value"},
    {"COUNT", "bookstay bookpeople", "-"},
    {"COUNT", "choice", "- value attraction hotel restaurant train"},
    {"COUNT", "count", "value"},
    {"TYPE", "type", "- value attraction hotel restaurant taxi"},
    {"TYPE", "car", "- value taxi"},
    {"TRAINID", "id", "- value train"},
    {"TRAINID", "trainid", "- train"},
    {"TRAINID", "train", "-"},
    {"ID", "id", "attraction hospital restaurant"},
    {"INTERNET", "internet", "- hotel"},
    {"PARKING", "parking", "- hotel"},
    {"DEPARTMENT", "department", "- value hospital"},
    {"OPEN", "openhours", "-"},
};

using ClassWords = std::map<std::string, std::string, std::less<>>;

ClassWords make_class_words() {
  ClassWords words{
      {"arrive by", "TIME"}, {"leave at", "TIME"}, {"entrance fee", "PRICE"}, {"price range", "PRICE"}};
  for (const Spelling& spelling : kSpellings) {
    for (const std::string& slot : split_at_spaces(spelling.slots)) {
      for (const std::string& prefix : split_at_spaces(spelling.prefixes)) {
        words[prefix == "-" ? slot : prefix + "_" + slot] = spelling.word;
      }
    }
  }
  return words;
}

struct Synonyms {
  std::string_view others;  ///< Each between bars.
  std::string_view canonical;
};

constexpr Synonyms kTypes[] = {{"|swimming pool|", "swimmingpool"},
                               {"|night club|", "nightclub"},
                               {"|guest house|", "guesthouse"},
                               {"|mutliple sports|", "multiple sports"}};

constexpr Synonyms kFoods[] = {{"|eriterean|", "mediterranean"},
                               {"|brazilian|portugese|", "portuguese"},
                               {"|sea food|", "seafood"},
                               {"|modern american|americas|", "north american"},
                               {"|intalian|italain|", "italian"},
                               {"|asian or oriental|", "asian"},
                               {"|english|brutish|bristish|", "british"},
                               {"|australasian|", "australian"},
                               {"|gastropod|", "gastropub"},
                               {"|europeon|", "european"}};

constexpr Synonyms kNames[] = {
    {"|hotel du vin bistro|", "hotel du vin and bistro"},
    {"|the river bar and grill|", "the river bar steakhouse and grill"},
    {"|nando's|", "nandos"},
    {"|nandos in the city centre|", "nandos city centre"},
    {"|city center b and b|", "city center north b and b"},
    {"|acorn house|", "acorn guest house"},
    {"|caffee uno|cafe uno|", "caffe uno"},
    {"|rosa's|", "rosas bed and breakfast"},
    {"|restaurant 2 2|restaurant 2 two|restaurant two 2|restaurant called two two|", "restaurant two two"},
    {"|restaurant 17|restaurant 1 7|", "restaurant one seven"},
    {"|lime house|", "limehouse"},
    {"|cityrooms|", "cityroomz"},
    {"|whale of time|", "whale of a time"},
    {"|huntingdon hotel|", "huntingdon marriott hotel"},
    {"|holiday inn exlpress, cambridge|", "express by holiday inn cambridge"},
    {"|university hotel|", "university arms hotel"},
    {"|arbury guesthouse|arbury guesthouse and lodge|", "arbury lodge guesthouse"},
    {"|bridge house|", "bridge guest house"},
    {"|broughton gallery|", "broughton house gallery"},
    {"|scudamores punt co|", "scudamores punting co"},
    {"|cambridge botanic gardens|the botanical gardens at cambridge university|",
     "cambridge university botanic gardens"},
    {"|the junction|", "junction theatre"},
    {"|trinity street college|", "trinity college"},
    {"|christ college|christs|", "christ's college"},
    {"|history of science museum|", "whipple museum of the history of science"},
    {"|parkside pools|", "parkside swimming pool"},
    {"|cafe jello museum|", "cafe jello gallery"}};

constexpr Synonyms kTimes[] = {{"|afternoon|", "13:00"},
                               {"|lunch|noon|mid-day|around lunch time|", "12:00"},
                               {"|morning|", "08:00"},
                               {"|seven o'clock tomorrow evening|", "07:00"},
                               {"|three forty five p.m|", "15:45"},
                               {"|one thirty p.m.|", "13:30"},
                               {"|six fourty five|", "06:45"},
                               {"|eight thirty|", "08:30"}};

std::string canonical(std::span<const Synonyms> table, std::string value) {
  if (contains(value, "|")) return value;
  const std::string barred = "|" + value + "|";
  for (const Synonyms& synonyms : table) {
    if (contains(synonyms.others, barred)) return std::string(synonyms.canonical);
  }
  return value;
}

bool strip_ending(std::string_view& text, std::string_view ending) {
  if (!text.ends_with(ending)) return false;
  text = trimmed(text.substr(0, text.size() - ending.size()));
  return true;
}

std::string standard_time(std::string_view time) {
  if (time.starts_with("one o'clock p.m")) return "13:00";
  if (time.starts_with("ten o'clock a.m")) return "10:00";
  if (time.starts_with("by")) time.remove_prefix(std::min<size_t>(3, time.size()));
  for (const std::string_view word : {"after", "afer"}) {
    if (time.starts_with(word)) time = trimmed(time.substr(word.size()));
  }
  strip_ending(time, "am");
  strip_ending(time, "a.m.");
  if (strip_ending(time, "pm") || strip_ending(time, "p.m.")) {
    const size_t colon = time.find(':');
    if (const int hour = small_number(trimmed(time.substr(0, colon))); hour >= 0) {
      return fmt::format("{}{}", hour + 12, colon == std::string_view::npos ? ":00" : time.substr(colon));
    }
  }
  if (time.empty()) return "00:00";
  if (contains(".,?", time.substr(time.size() - 1))) time.remove_suffix(1);
  if (small_number(time) >= 0) {
    return time.size() == 4 ? fmt::format("{}:{}", time.substr(0, 2), time.substr(2))
                            : fmt::format("{:0>2}:00", time);
  }
  std::string result(time);
  if (contains(result, ":")) std::erase(result, ' ');
  return result.size() == 4 && result[1] == ':' ? "0" + result : result;
}

}  // namespace

std::string standard_response(std::string_view response, std::set<std::string>& unknown) {
  static const ClassWords class_words = make_class_words();
  static const Regex placeholder(R"(\[[\w\s]+\](?:-?e?s)?)");
  std::string text = lowered(response);
  substitute(text, placeholder, [&unknown](std::string_view match) -> std::string_view {
    const size_t close = match.find(']');
    const auto found = class_words.find(match.substr(1, close - 1));
    if (found != class_words.end()) return found->second;
    unknown.emplace(match.substr(0, close + 1));
    return "";
  });
  substitute(text, "-s", "");
  substitute(text, "-ly", "");
  return moses_round_trip(text);
}

std::string standard_slot(std::string_view slot) {
  std::string name = lowered(slot);
  std::erase(name, ' ');
  return name == "arriveby" ? "arrive" : (name == "leaveat" ? "leave" : name);
}

std::string standard_value(std::string_view slot, std::string_view value) {
  if (is_one_of(slot, {"name", "departure", "destination"})) {
    std::string name = lowered(trimmed(value));
    substitute(name, " & ", " and ");
    substitute(name, "&", " and ");
    substitute(name, " '", "'");
    return canonical(kNames, name);
  }
  if (slot == "type") return canonical(kTypes, std::string(value));
  if (slot == "food") return canonical(kFoods, lowered(trimmed(value)));
  if (is_one_of(slot, {"leave", "arrive", "time"}))
    return standard_time(canonical(kTimes, lowered(trimmed(value))));
  return std::string(is_one_of(slot, {"parking", "internet"}) && value == "free" ? "yes" : value);
}

}  // namespace throng::multiwoz

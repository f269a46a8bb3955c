#include "multiwoz/mentions.hpp"

#include "multiwoz/cleaner.hpp"

namespace throng::multiwoz {
namespace {

constexpr size_t kLongestSpelling = 56;

std::string spelling_of(std::string_view text) {
  static const std::unordered_map<std::string_view, std::string_view> usual{{"zero", "0"},
                                                                            {"one", "1"},
                                                                            {"two", "2"},
                                                                            {"three", "3"},
                                                                            {"four", "4"},
                                                                            {"five", "5"},
                                                                            {"six", "6"},
                                                                            {"seven", "7"},
                                                                            {"eight", "8"},
                                                                            {"nine", "9"},
                                                                            {"ten", "10"},
                                                                            {"eleven", "11"},
                                                                            {"twelve", "12"},
                                                                            {"&", "and"},
                                                                            {"center", "centre"},
                                                                            {"theater", "theatre"},
                                                                            {"theaters", "theatres"},
                                                                            {"boating", "boat"}};
  std::string spelling;
  for (std::string_view word : word_views(text)) {
    if (const auto found = usual.find(word); found != usual.end()) word = found->second;
    if (word.size() == 5 && word[0] == '0' && word[2] == ':') word.remove_prefix(1);
    for (const char c : word) {
      if (is_lower(c) || is_digit(c)) spelling += c;
    }
  }
  return spelling;
}

bool ends_sentence(std::string_view word) { return is_one_of(word, {".", "?", "!"}); }

struct Form {
  std::string slot;
  Regex pattern;
};

/// `N` in a pattern stands for a number. A match begins and ends with whole words.
Form form(const char* slot, std::string pattern) {
  substitute(pattern, "N",
             R"((?:\d[\d,]*|zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|)"
             R"(twelve|\w+teen|twenty|thirty))");
  return {slot, Regex(R"((?<![^ ])(?:)" + pattern + R"()(?![^ ]))")};
}

/// `clock` and `duration` become slots once the domain is known.
const std::vector<Form>& forms() {
  static const std::vector<Form> all{
      form("phone", R"(\d{5} ?\d{5,7}|\d{10,12})"),
      form("id", R"(tr ?\d{4})"),
      form("postcode", R"((?:cb|pe) ?\d{1,2} ?\d ?[a-z]{2})"),
      form("reference", R"((?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{8})"),
      form("clock", R"(\d{1,2}:\d\d(?: ?[ap]\.?m\.?)?)"),
      form("duration", R"(N[ -](?:minutes?|mins?))"),
      form("price",
           R"(\d[\d.]* ?(?:pounds?|gbp)|N pounds?|\d+\.\d\d?|no (?:entrance |admission )?(?:fee|charge))"),
      form(
          "price",
          R"(free(?! (?:wi|internet|parking|to (?:call|contact|ask|let))|.*(?:wifi|parking))(?<!feel free))"),
      form("price", R"((?:moderately|cheaply)(?: -)? priced|inexpensive|moderately|cheaper)"),
      form("stars", R"(\d-star\w*|N(?= (?:- )?star)|(?:rating (?:of|is)|rated(?: at)?) \KN)"),
      form("stay", R"(N(?= (?:- )?(?:nights?|days?) ))"),
      form("people",
           R"(N(?= (?:people|persons?|guests?|tickets?|seats?|adults?|passengers?) )|)"
           R"((?:party of|table for|reservation for|booked for) \KN(?! of )|for \KN(?= (?:at|on|\.)))"),
      form("area", "downtown|centrally(?: located)?|(?:north|south|east|west)ern"),
      form("day", "(?:mon|tues|wednes|thurs|fri|satur|sun)days?"),
      form(
          "choice",
          R"((?:are|is|were|'s|have|has|found|see|showing|show|got|'re|be|about|over|only|just) \K)"
          R"(N(?! (?:of (?!them)|moment|that you|in mind|in particular|for you \?))|)"
          R"((?<!how )many|several|a few|(?:a )?lots?(?= of)|a number(?= of)|plenty|a couple|numerous|)"
          R"(multiple(?! sport)|N(?= (?:\S+ )?(?:trains|hotels|guest ?houses|colleges|museums|restaurants|options|places))|)"
          R"((?!one )N(?= (?:are|have|in the|of them) ))"),
  };
  return all;
}

}  // namespace

void Lexicon::add(std::string_view value, const std::string& slot) {
  const std::string spelling = spelling_of(value);
  if (spelling.size() < 3) return;
  std::string& known = slots_[spelling];
  // Some addresses start with the name of a venue.
  if (known.empty() || (known == "address" && slot == "name")) known = slot;
}

void Lexicon::add_field(const std::string& domain, const std::string& name, std::string_view value) {
  static const Regex kind(" (?:hotel|guest ?house|restaurant|bed and breakfast|b and b|cambridge)$");
  const std::string slot = short_slot(name);
  if (is_one_of(value, {"dontcare", "none", "restaurant", "free"})) return;
  if (slot == "name") {
    if (value.starts_with("the ")) value.remove_prefix(4);
    for (const std::string& variant : {std::string(value), kind.replace_all(value, "")}) {
      if (is_one_of(variant, {"ask", "place", "cambridge", "hotel", "city", "bridge", "a and b"})) continue;
      add(variant, slot);
      add("the " + variant, slot);
    }
  } else if (slot == "address") {
    static const Regex between_commas("[^,]+");
    for (const std::string_view part : between_commas.find_all(value)) {
      if (trimmed(part) != "cambridge") add(part, slot);
    }
  } else if (slot == "type" && domain != "taxi") {
    for (const char* plural : {"", "s", "es"}) add(std::string(value) + plural, slot);
  } else if (is_one_of(slot, {"departure", "destination"})) {
    add(value, domain == "train" ? "station" : "name");
  } else if (is_one_of(slot, {"area", "food", "pricerange", "department", "car", "type"})) {
    add(value, slot == "pricerange" ? "price" : (slot == "type" ? "car" : slot));
  }
}

const std::string* Lexicon::find(const std::string& spelling) const {
  const auto found = slots_.find(spelling);
  return found == slots_.end() ? nullptr : &found->second;
}

Mentions::Mentions(std::string_view reply)
    : reply_(reply), words_(word_views(reply)), claimed_(words_.size()) {
  for (const std::string_view word : words_) spellings_.push_back(spelling_of(word));
}

template <class Visit>
void Mentions::for_each_phrase(int first, size_t longest, Visit visit) const {
  if (spellings_[first].empty()) return;
  std::string spelling;
  for (int last = first; last < std::ssize(words_) && !claimed_[last] && spelling.size() < longest; ++last) {
    spelling += spellings_[last];
    if (!spellings_[last].empty()) visit(last, spelling);
  }
}

bool Mentions::claim_value(const std::string& slot, std::string_view value) {
  const std::string wanted = spelling_of(value);
  std::optional<Span> best;
  int best_rank = 0;
  for (int first = 0; first < std::ssize(words_); ++first) {
    for_each_phrase(first, wanted.size(), [&](int last, const std::string& spelling) {
      if (!spelling.starts_with(wanted)) return;
      const std::string_view rest = std::string_view(spelling).substr(wanted.size());
      if (!is_one_of(rest, {"", "s", "es", "ly", "star", "stars", "am", "pm"})) return;
      const int rank = view(first, last) == value ? 3 : (rest.empty() ? 2 : 1);
      if (rank > best_rank) best = Span{slot, first, last};
      best_rank = std::max(best_rank, rank);
    });
  }
  if (best) claim(*best);
  return best.has_value();
}

void Mentions::claim_reference(std::string_view reference) {
  // A shorter one is no real reference, and could be part of any word.
  if (reference.size() < 6) return;
  while (claim_value("reference", reference)) {
  }
  for (int i = 0; i < std::ssize(words_); ++i) {
    if (!claimed_[i] && contains(words_[i], reference)) claim({"reference", i, i});
  }
}

void Mentions::claim_known(const Lexicon& lexicon) {
  for (int first = 0; first < std::ssize(words_); ++first) {
    std::optional<Span> longest;
    for_each_phrase(first, kLongestSpelling, [&](int last, const std::string& spelling) {
      if (const std::string* slot = lexicon.find(spelling)) longest = Span{*slot, first, last};
    });
    if (!longest) continue;
    // A colour and a make are one car.
    if (longest->slot == "car" && !spans_.empty() && spans_.back().slot == "car" &&
        spans_.back().last + 1 == first) {
      longest->first = spans_.back().first;
      spans_.pop_back();
    }
    claim(*longest);
  }
}

void Mentions::claim_by_form() {
  const auto word_at = [this](const char* letter) {
    const auto after = std::partition_point(
        words_.begin(), words_.end(), [letter](std::string_view word) { return word.data() <= letter; });
    return static_cast<int>(after - words_.begin()) - 1;
  };
  for (const Form& candidate : forms()) {
    for (const std::string_view match : candidate.pattern.find_all(reply_)) {
      const Span span{candidate.slot, word_at(&match.front()), word_at(&match.back())};
      if (is_free(span.first, span.last)) claim(span);
    }
  }
}

std::string Mentions::text_of(const Span& span) const { return std::string(view(span.first, span.last)); }

std::string_view Mentions::sentence_of(const Span& span) const {
  int first = span.first;
  int last = span.last;
  while (first > 0 && !ends_sentence(words_[first - 1])) --first;
  while (last + 1 < std::ssize(words_) && !ends_sentence(words_[last])) ++last;
  return view(first, last);
}

bool Mentions::follows_arrival(const Span& span) const {
  const bool is_time = span.slot == "clock";
  for (int i = span.first - 1; i >= 0; --i) {
    const std::string_view word = words_[i];
    if (word.starts_with("arriv") || is_one_of(word, {"destination", "reach", "into", "gets", "getting"}))
      return true;
    if (is_time ? is_one_of(word, {"by", "before"})
                : i + 2 >= span.first && is_one_of(word, {"to", "for", "in"})) {
      return true;
    }
    if (word.starts_with("leav") || word.starts_with("depart") || is_one_of(word, {"from", "after", "pick"}))
      break;
  }
  return false;
}

bool Mentions::is_free(int first, int last) const {
  return std::none_of(claimed_.begin() + first, claimed_.begin() + last + 1,
                      [](bool taken) { return taken; });
}

std::string_view Mentions::view(int first, int last) const {
  return {words_[first].begin(), words_[last].end()};
}

void Mentions::claim(const Span& span) {
  std::fill(claimed_.begin() + span.first, claimed_.begin() + span.last + 1, true);
  spans_.push_back(span);
}

}  // namespace throng::multiwoz

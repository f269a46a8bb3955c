#include "ubar/online_compiler.hpp"

#include <map>
#include <numeric>
#include <set>

#include "data/corpora.hpp"
#include "multidomain/names.hpp"
#include "multiwoz/cleaner.hpp"
#include "multiwoz/spacy.hpp"

namespace throng::ubar {
namespace {

using namespace multidomain;
using multiwoz::PreparedDialogue;

constexpr uint64_t kHashBase = 0x9e3779b97f4a7c15ULL;

/// UBAR's words for the slots. Where a slot has two, a belief has the first.
constexpr std::pair<Slot, std::string_view> kSlotWords[] = {{kAddress, "address"},
                                                            {kArea, "area"},
                                                            {kArrive, "arrive"},
                                                            {kCar, "car"},
                                                            {kChoice, "choice"},
                                                            {kDay, "day"},
                                                            {kDepartment, "department"},
                                                            {kDeparture, "departure"},
                                                            {kDestination, "destination"},
                                                            {kFood, "food"},
                                                            {kTrainId, "id"},
                                                            {kInternet, "internet"},
                                                            {kLeave, "leave"},
                                                            {kName, "name"},
                                                            {kParking, "parking"},
                                                            {kPeople, "people"},
                                                            {kPhone, "phone"},
                                                            {kPostcode, "postcode"},
                                                            {kPrice, "pricerange"},
                                                            {kPrice, "price"},
                                                            {kReference, "reference"},
                                                            {kStars, "stars"},
                                                            {kStay, "stay"},
                                                            {kTime, "time"},
                                                            {kType, "type"}};

std::string slot_word(Slot slot) {
  return std::string(
      std::ranges::find(kSlotWords, slot, [](const auto& word) { return word.first; })->second);
}

std::vector<Slot> slots_in(uint32_t set) {
  std::vector<Slot> slots;
  for (; set != 0; set &= set - 1) slots.push_back(static_cast<Slot>(lowest_bit(set)));
  return slots;
}

/// A part of a user's sentence, as the corpus's pre-processing leaves it.
std::string cleaned_part(const multiwoz::Cleaner& cleaner, const std::string& part) {
  // The templates come split into words, some once too often, so they are first put back as they were typed.
  static const Regex split_clitic(R"( ' ?(m|ve|d|ll|re|s)\b)");
  // Some rules treat the ends of an utterance apart, so the part is put between two words.
  const std::string padded = split_clitic.replace_all("x " + part + " x", "'$1");
  const std::string text = multiwoz::single_spaced(cleaner.text(multiwoz::spacy_spaced(padded)));
  return std::string(multiwoz::trimmed(text.substr(1, text.size() - 2)));
}

/// Which of two things the corpus usually puts first.
class Precedence {
 public:
  void note(const std::vector<int>& order) {
    for (size_t later = 1; later < order.size(); ++later) {
      for (size_t earlier = 0; earlier < later; ++earlier) ++counts_[order[earlier]][order[later]];
    }
  }

  template <class Item>
  [[nodiscard]] std::vector<Item> sorted(std::vector<Item> items) const {
    for (auto next = items.begin(); next != items.end(); ++next) {
      const auto outranked = [&](Item item) {
        return std::count_if(next, items.end(),
                             [&](Item other) { return counts_[other][item] > counts_[item][other]; });
      };
      const auto first = std::ranges::min_element(next, items.end(), {}, outranked);
      std::rotate(next, first, first + 1);
    }
    return items;
  }

 private:
  int counts_[kSlots][kSlots] = {};
};

/// What differs between copies of the corpus.
struct Habits {
  Precedence domains;
  Precedence slots[kRealDomains];
  int spaced_dont_care = 0;  ///< How much more often it has `do n't care` than `dontcare`.

  /// From the training dialogues, or from all where there are none.
  explicit Habits(const multiwoz::PreparedCorpus& corpus) {
    const auto trains = [](const PreparedDialogue& own) { return own.split == multiwoz::Split::kTrain; };
    const bool has_training = std::ranges::any_of(corpus.dialogues, trains);
    for (const PreparedDialogue& dialogue : corpus.dialogues) {
      if (!dialogue.turns.empty() && (trains(dialogue) || !has_training)) note(dialogue.turns.back());
    }
  }

  void note(const multiwoz::PreparedTurn& turn) {
    if (multiwoz::contains(turn.belief, "do n't care")) ++spaced_dont_care;
    if (multiwoz::contains(turn.belief, "dontcare")) --spaced_dont_care;
    std::vector<int> order;
    for (const auto& part : multiwoz::parse_belief_span(turn.belief)) {
      if (const auto domain = find_domain(part.first)) order.push_back(*domain);
    }
    domains.note(order);
    for (const auto& [name, filled] : turn.state) {
      const auto domain = find_domain(name);
      if (!domain || *domain >= kRealDomains) continue;
      order.clear();
      for (const auto& pair : filled) {
        if (const auto slot = find_field(*domain, pair.first)) order.push_back(*slot);
      }
      slots[*domain].note(order);
    }
  }
};

class Compiler {
 public:
  Compiler(BridgeTables& out, const World& world, const multiwoz::PreparedCorpus& corpus,
           const Format& format, multiwoz::Cleaner& cleaner, multiwoz::TrainTimes times)
      : out_(out),
        layout_(out.layout.emplace_back()),
        world_(world),
        tables_(world.tables()),
        corpus_(corpus),
        format_(format),
        cleaner_(cleaner),
        database_(corpus.cleaned_databases, times),
        habits_(corpus) {}

  void compile() {
    add_layout();
    out_.entries.resize(1);
    out_.entry_numbers.resize(std::size(tables_.meanings) * kListedValues);
    for (int index = 0; index < kRealDomains; ++index) {
      const auto domain = static_cast<Domain>(index);
      if (domain < kSearchedDomains) add_match_classes(domain);
      for (const Slot slot : slots_in(tables_.schemas[domain].search)) add_entries(domain, slot);
    }
    add_spellings();
    add_terms();
  }

 private:
  Stretch add_words(const std::string& text) {
    const Tokens words = format_.words(text);
    const Stretch stretch{static_cast<int32_t>(out_.tokens.size()), static_cast<int32_t>(words.size())};
    out_.tokens.insert(out_.tokens.end(), words.begin(), words.end());
    return stretch;
  }

  void add_layout() {
    const auto markers = [&](Span span) { return Markers{format_.opens(span), format_.closes(span)}; };
    const BpeTokenizer& tokenizer = format_.tokenizer();
    layout_.user = markers(Span::kUser);
    layout_.belief = markers(Span::kBelief);
    layout_.database = markers(Span::kMatches);
    layout_.acts = markers(Span::kActs);
    layout_.response = markers(Span::kResponse);
    for (int index = 0; index < std::ssize(layout_.matches); ++index)
      layout_.matches[index] = tokenizer.id(multiwoz::matches_token(index - 1));
    for (const auto& word : kSlotWords) layout_.slots[word.first] = add_words(slot_word(word.first));
    std::vector<Domain> domains;
    for (int index = 0; index < kRealDomains; ++index) {
      const Schema& schema = tables_.schemas[index];
      layout_.domains[index] =
          tokenizer.id("[" + domain_name(domains.emplace_back(static_cast<Domain>(index))) + "]");
      for (const Slot slot : habits_.slots[index].sorted(slots_in(schema.search | schema.booking)))
        layout_.slot_orders[index].add(slot);
    }
    std::ranges::copy(habits_.domains.sorted(domains), layout_.domain_order);
  }

  void add_match_classes(Domain domain) {
    const std::string name = domain_name(domain);
    const auto* rows = multiwoz::lookup(corpus_.cleaned_databases, name);
    require(rows != nullptr && rows->size() > 1, "the corpus has no {} database", name);
    layout_.row_counts[domain] = static_cast<int32_t>(rows->size());
    // Each class is that of a database in which so many rows match.
    const multiwoz::Slots row{{"area", "centre"}};
    for (int count = 0; count < kCountedMatches; ++count) {
      const multiwoz::DamdDatabase matching({{name, std::vector(count, row)}},
                                            multiwoz::TrainTimes::kCorrect);
      layout_.match_classes[domain][count] = matching.match_class(name, {{name, row}});
    }
  }

  /// Covers what the tracker makes of the data's values, and what a user can repeat after the system.
  void add_entries(Domain domain, Slot slot) {
    std::set<Value> values{kDontCare};
    for (Value value = 0; value < kListedValues; ++value) {
      const Meaning meaning = tables_.meaning(domain, slot, value);
      values.insert({meaning.tracked, meaning.heard});
    }
    values.erase(kEmpty);
    const std::string name = domain_name(domain);
    const std::string word = slot_word(slot);
    for (const Value value : values) {
      const bool respelt = value == kDontCare && habits_.spaced_dont_care > 0;
      const multiwoz::Slots cleaned =
          cleaner_.slots(name, {{word, respelt ? "do n't care" : world_.text(value)}});
      require(out_.entries.size() <= UINT16_MAX, "the databases and goals have too many distinct values");
      out_.entry_numbers[tables_.schemas[domain].columns[slot] * kListedValues + value] = out_.entries.size();
      out_.entries.push_back(
          {add_words(cleaned.empty() ? "" : cleaned[0].second), rows_for(domain, cleaned)});
    }
  }

  /// The database is asked what a reader of the span would ask it.
  int32_t rows_for(Domain domain, const multiwoz::Slots& printed) {
    const std::string name = domain_name(domain);
    const multiwoz::State read = multiwoz::parse_belief_span(multiwoz::belief_span({{name, printed}}));
    if (read.empty() || domain >= kSearchedDomains) return Entry::kUnread;
    const multiwoz::Table::Rows rows = database_.rows(name, read[0].second);
    if (rows.empty()) return Entry::kNoRows;
    if (std::ssize(rows) == layout_.row_counts[domain]) return Entry::kAllRows;
    if (rows.size() == 1 && printed[0].first == "name") return Entry::kNamedRow;
    std::vector<uint64_t> bits(ceil_div(layout_.row_counts[domain], 64));
    for (const int row : rows) bits[row / 64] |= uint64_t{1} << (row % 64);
    const auto [set, is_new] = sets_.try_emplace(bits, static_cast<int32_t>(out_.rows.size()));
    if (is_new) out_.rows.insert(out_.rows.end(), bits.begin(), bits.end());
    return set->second;
  }

  void add_spellings() {
    const BpeTokenizer& tokenizer = format_.tokenizer();
    for (int32_t token = 0; token < tokenizer.size(); ++token) {
      const std::string& bytes = tokenizer.bytes(token);
      const std::string_view letters = multiwoz::trimmed(bytes);
      uint64_t scale = 1;
      for (size_t left = letters.size(); left > 0; --left) scale *= kHashBase;
      const bool alone = tokenizer.is_added(token);
      out_.spellings.push_back({word_hash(letters), scale, letters.empty() || letters[0] != bytes[0], alone,
                                letters.empty() || (alone && letters[0] == '<')});
    }
  }

  void add_terms() {
    const auto add = [&](const std::string& word, Term::Kind kind, int code, Slot shows = kNoSlot) {
      out_.terms.push_back({word_hash(word), kind, static_cast<uint8_t>(code), shows});
    };
    for (int index = 0; index < kDomains; ++index) {
      const auto domain = static_cast<Domain>(index);
      if (domain != kBooking) add("[" + domain_name(domain) + "]", Term::Kind::kDomain, index);
    }
    for (int index = 0; index < kIntents; ++index) {
      const auto intent = static_cast<Intent>(index);
      if (intent != Intent::kBook && intent != Intent::kThank)
        add("[" + intent_name(intent) + "]", Term::Kind::kIntent, index);
    }
    // Internet and parking have no placeholder, so a response gives them by naming them.
    for (const auto& [slot, word] : kSlotWords) {
      const bool named = slot == kInternet || slot == kParking;
      add(std::string(word), Term::Kind::kSlot, slot, named ? slot : kNoSlot);
      if (!named) add(fmt::format("[value_{}]", word), Term::Kind::kNone, 0, slot);
    }
    for (const char* word : {"wifi", "wi", "wi-fi"}) add(word, Term::Kind::kNone, 0, kInternet);
    std::ranges::sort(out_.terms, {}, &Term::hash);
  }

  BridgeTables& out_;
  Layout& layout_;
  const World& world_;
  const Tables& tables_;
  const multiwoz::PreparedCorpus& corpus_;
  const Format& format_;
  multiwoz::Cleaner& cleaner_;
  multiwoz::DamdDatabase database_;
  Habits habits_;
  std::map<std::vector<uint64_t>, int32_t> sets_;
};

}  // namespace

uint64_t word_hash(std::string_view word) {
  return std::accumulate(word.begin(), word.end(), uint64_t{0},
                         [](uint64_t hash, unsigned char letter) { return hash * kHashBase + letter + 1; });
}

BridgeTables BridgeTables::compile(const World& world, const multiwoz::PreparedCorpus& corpus,
                                   const Path& data_folder, const Format& format,
                                   multiwoz::TrainTimes times) {
  multiwoz::Cleaner cleaner(read_text(multiwoz::fetched_file(data_folder, kMappingFile)));
  BridgeTables tables{Phrasebook(world, data_folder, [&](const std::string& part) {
    return format.words(cleaned_part(cleaner, part));
  })};
  Compiler(tables, world, corpus, format, cleaner, times).compile();
  return tables;
}

}  // namespace throng::ubar

// The multi-domain simulator: against ConvLab-2's own figures, and rule by rule.
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "data/json.hpp"
#include "multidomain/names.hpp"
#include "multidomain/transcript.hpp"
#include "support/multidomain.hpp"

namespace throng::multidomain {
namespace {

using ::testing::AnyOf;
using ::testing::HasSubstr;
using ::testing::StartsWith;

constexpr RandomKey kSeries = RandomKey::from_seed(7);

class MultidomainFigures : public WithWorld {
 protected:
  /// Expects a count within four standard errors of one that ConvLab-2 gave, with this variance for each
  /// event.
  static void expect_count(double found, double published, double spread = 1) {
    EXPECT_NEAR(found, published, 4 * std::sqrt(spread * published));
  }

  static double share(Stretch choices, uint32_t item) {
    const auto& pool = tables().model.pool;
    for (int at = choices.first, before = 0; at < choices.first + choices.count; before = pool[at++].total) {
      if (pool[at].item == item)
        return 1.0 * (pool[at].total - before) / pool[choices.first + choices.count - 1].total;
    }
    return 0;
  }
};

TEST_F(MultidomainFigures, TheGoalModelEqualsThePublishedOne) {
  SKIP_WITHOUT_DATA("convlab2/goal_model_expected.json");
  const Json expected = read_json(testing::data_path("convlab2/goal_model_expected.json"));
  const GoalModel& model = tables().model;
  // Upstream's shares include the 62 goals that name no domain. Reassembled copies of the corpus
  // lack one more, which asks for a taxi, and one train leaves a minute earlier in them.
  constexpr double kNamed = (8434.0 - 62) / 8434;
  constexpr double kOneGoal = 1.0 / 8400;
  EXPECT_EQ(model.orders.count + 1, expected["domain_ordering"].size());
  for (const Json& entry : expected["domain_ordering"]) {
    uint32_t order = 0;
    for (int place = 0; const Json& name : entry[0])
      order |= (*find_domain(name.get<std::string>()) + 1U) << 4 * place++;
    if (order == 0) continue;
    EXPECT_NEAR(share(model.orders, order) * kNamed, entry[1], kOneGoal) << entry;
  }
  for (const auto& [name, rate] : expected["book_probability"].items()) {
    const Domain domain = *find_domain(name);
    const GoalModel::OfDomain& own = model.domains[domain];
    EXPECT_NEAR(own.published_booking_rate, rate, kOneGoal) << name;
    for (const auto& [slot, asked] : expected["slot_probability"][name]["reqt"].items())
      EXPECT_NEAR(own.request_rates[*find_field(domain, slot)], asked, 1e-6) << name << " " << slot;
    EXPECT_EQ(own.slot_sets.count, expected["info_slot_sets"][name].size()) << name;
    for (const std::string part : {"info", "book"}) {
      const Json slots = expected["value_probability"][name].value(part, Json::object());
      for (const auto& [slot, values] : slots.items()) {
        const Slot field = *find_field(domain, slot);
        const bool differs = domain == kTaxi || field == kLeave;
        const Stretch choices = part == "info" ? own.constraint_values[field] : own.booking_values[field];
        EXPECT_NEAR(choices.count, values.size(), differs ? 1 : 0) << name << " " << slot;
        for (const auto& [value, probability] : values.items())
          EXPECT_NEAR(share(choices, world().value(value)), probability, differs ? 0.004 : 1e-9)
              << name << " " << value;
      }
    }
  }
  EXPECT_NEAR(model.domains[kHotel].booking_rate, 0.651, 0.001);
}

TEST_F(MultidomainFigures, TheTestGoalsHaveTheirKnownCounts) {
  std::map<std::string, int> counts;
  for (int index = 0; index < 1000; ++index) {
    Goal goal;
    make_goal(tables(), goal_source("test"), index, {}, goal);
    ++counts[std::to_string(goal.size)];
    for (const DomainGoal& part : goal) {
      counts["fail_book"] += part.fail_book.empty() ? 0 : 1;
      counts["impossible"] += Rows(tables(), part.domain, part.info).empty() ? 1 : 0;
      if (!part.fail_info.empty())
        ++counts[Rows(tables(), part.domain, part.fail_info).empty() ? "fails" : "matches"];
    }
  }
  EXPECT_EQ(counts, (std::map<std::string, int>{{"1", 226},
                                                {"2", 631},
                                                {"3", 143},
                                                {"fail_book", 80},
                                                {"impossible", 5},
                                                {"fails", 213},
                                                {"matches", 181}}));
}

TEST_F(MultidomainFigures, GoalsAndActsAreAsFrequentAsInConvlab) {
  constexpr int kDialogues = 40000;
  std::map<std::string, double> goals;  // Scaled to 3,000 goals.
  std::map<std::string, double> acts;   // Scaled to 4,000 dialogues.
  for (int index = 0; index < kDialogues; ++index) {
    Dialogue dialogue;
    dialogue.start(tables(), {}, {}, kSeries, index);
    goals[std::to_string(dialogue.user.goal.size)] += 3000.0 / kDialogues;
    for (const DomainGoal& part : dialogue.user.goal) {
      for (const auto& [kind, holds] : {std::pair("", true),
                                        {" reqt", !part.requests.empty()},
                                        {" book", !part.book.empty()},
                                        {" fail", !part.fail_info.empty()}})
        goals[domain_name(part.domain) + kind] += holds ? 3000.0 / kDialogues : 0;
    }
    for (SystemUtterance reply; !dialogue.over(); dialogue.exchange(tables(), reply)) {
      ScriptedTurn(tables(), dialogue, reply).answer(Script::kRule);
      for (const Tuple& tuple : dialogue.said)
        acts[domain_name(tuple.domain()) + "-" + intent_name(tuple.intent())] += 4000.0 / kDialogues;
      for (const Tuple& tuple : reply) acts[intent_name(tuple.intent())] += 4000.0 / kDialogues;
    }
  }
  const std::map<std::string, double> published_goals{{"1", 1039},
                                                      {"2", 1485},
                                                      {"3", 476},
                                                      {"attraction", 992},
                                                      {"restaurant", 1346},
                                                      {"train", 1149},
                                                      {"hotel", 1168},
                                                      {"taxi", 585},
                                                      {"hospital", 119},
                                                      {"police", 78},
                                                      {"restaurant reqt", 1166},
                                                      {"train reqt", 1043},
                                                      {"hotel reqt", 893},
                                                      {"restaurant book", 474},
                                                      {"train book", 307},
                                                      {"hotel book", 500},
                                                      {"attraction fail", 106},
                                                      {"restaurant fail", 332},
                                                      {"hotel fail", 227},
                                                      {"train fail", 0}};
  for (const auto& [name, count] : published_goals) {
    SCOPED_TRACE(name);
    expect_count(goals[name], count);
  }
  const std::map<std::string, double> published_acts{{"inform", 19068},
                                                     {"recommend", 5681},
                                                     {"offerbook", 5427},
                                                     {"nooffer", 3120},
                                                     {"book", 1678},
                                                     {"request", 1600},
                                                     {"attraction-inform", 3340},
                                                     {"restaurant-inform", 8115},
                                                     {"train-inform", 7860},
                                                     {"hotel-inform", 8914},
                                                     {"taxi-inform", 1846},
                                                     {"hospital-inform", 242},
                                                     {"police-inform", 122},
                                                     {"attraction-request", 2626},
                                                     {"restaurant-request", 1948},
                                                     {"train-request", 1863},
                                                     {"hotel-request", 1364},
                                                     {"taxi-request", 0},
                                                     {"hospital-request", 247},
                                                     {"police-request", 257}};
  for (const auto& [name, count] : published_acts) {
    SCOPED_TRACE(name);
    expect_count(acts[name], count, 4);  // Tuples come about four at a time.
  }
}

TEST_F(MultidomainFigures, ScriptedSystemsScoreAsInConvlab) {
  struct Row {
    Script script;
    const char* goals;
    int dialogues;
    double success, complete, book_rate, precision, recall, f1, successful_utterances, utterances;
  };
  const Row rows[] = {{Script::kRule, "generated", 1000, 97.3, 98.2, 99.3, 85.9, 98.9, 90.2, 10.64, 10.69},
                      {Script::kRule, "generated", 4000, 97.2, 98.3, 98.8, 86.8, 98.9, 90.6, 10.56, 10.66},
                      {Script::kRule, "test", 1000, 83.1, 95.9, 91.6, 84.5, 96.6, 88.4, 10.67, 11.13},
                      {Script::kRule, "test-plain", 1000, 94.6, 95.0, 98.0, 84.0, 95.8, 87.6, 10.30, 10.75},
                      {Script::kTellAll, "generated", 1000, 97.4, 97.6, 99.3, 59.7, 98.6, 71.1, 7.91, 8.12},
                      {Script::kTellAll, "test", 1000, 77.2, 88.3, 81.3, 58.8, 94.7, 69.2, 8.83, 11.85},
                      {Script::kTellAll, "test-plain", 1000, 95.2, 95.3, 98.2, 59.2, 95.9, 69.7, 8.46, 8.93}};
  const Simulator simulator(testing::cpu_backend(), world());
  for (const Row& row : rows) {
    SCOPED_TRACE(fmt::format("{} goals, success {}", row.goals, row.success));
    const Scores found =
        Scores::of(simulator.play(row.script, {goal_source(row.goals), {Temper{}}, 20000, kSeries})[0]);
    // Three standard errors of the published figure. A share varies at most as a coin does.
    const auto expect_rate = [&](double ours, double theirs, double defined = 1) {
      EXPECT_NEAR(ours, theirs, 3 * std::sqrt(ours * (100 - ours) / (defined * row.dialogues)));
    };
    expect_rate(found.success, row.success);
    expect_rate(found.complete, row.complete);
    expect_rate(found.book_rate, row.book_rate, 0.35);
    expect_rate(found.recall, row.recall);
    EXPECT_NEAR(found.precision, row.precision, 3 * 24 / std::sqrt(row.dialogues));
    EXPECT_NEAR(found.f1, row.f1, 3 * 20 / std::sqrt(row.dialogues));
    EXPECT_NEAR(found.successful_utterances, row.successful_utterances, 3 * 3.9 / std::sqrt(row.dialogues));
    EXPECT_NEAR(found.utterances, row.utterances, 3 * 3.9 / std::sqrt(row.dialogues));
  }
}

/// A dialogue whose goal and system are written as text.
class MultidomainRules : public WithWorld {
 protected:
  static Value value_of(Slot slot, const std::string& text) {
    if (slot == kChoice) return kFirstCount + std::stoi(text);
    return slot == kReference ? kFirstReference + std::stoi(text) : world().value(text);
  }

  /// Reads `area=north,stars=4`. A slot alone has the value `?`.
  template <class Target = Pairs<9>>
  static Target pairs(Domain domain, const std::string& text) {
    Target result{};
    std::istringstream items(text);
    for (std::string item; std::getline(items, item, ',');) {
      const size_t sign = item.find('=');
      const Slot slot = find_slot(domain, item.substr(0, sign)).value();
      result.add({slot, sign == std::string::npos ? kAsk : value_of(slot, item.substr(sign + 1))});
    }
    return result;
  }

  DomainGoal& want(Domain domain, const std::string& info, const std::string& requests,
                   const std::string& book = "") {
    dialogue.user.goal.add({domain,
                            false,
                            true,
                            pairs<Constraints>(domain, info),
                            {},
                            pairs<BookingDetails>(domain, book),
                            {},
                            pairs(domain, requests)});
    return dialogue.user.goal[dialogue.user.goal.size - 1];
  }

  std::string open(const Temper& temper = {}) {
    dialogue.open(tables(), temper);
    return world().describe(dialogue.said);
  }

  /// Takes acts such as `hotel-inform:area=north`, and returns the user's answer.
  std::string say(const Words& acts) {
    SystemUtterance utterance;
    for (const std::string& text : acts) {
      const size_t colon = text.find(':');
      const Tuple act = find_act(text.substr(0, colon)).value();
      if (colon == std::string::npos) utterance.add(act);
      for (const Pair& pair : pairs(act.domain(), colon == std::string::npos ? "" : text.substr(colon + 1)))
        utterance.add({act.act, pair.slot, pair.value});
    }
    require(!dialogue.over(), "the user has left");
    dialogue.exchange(tables(), utterance);
    return world().describe(dialogue.said);
  }

  [[nodiscard]] Verdict verdict() const { return dialogue.verdict(tables()); }

  Dialogue dialogue{};
  const std::string first_hotel = "name=a and b guest house";
};

TEST_F(MultidomainRules, QueriesCompareTimesTheRightWayRoundAndIgnoreWhatCannotFilter) {
  const std::string route = "depart=cambridge,dest=london kings cross,day=monday";
  const auto first = [&](const std::string& more, Slot slot) {
    return world().text(
        tables().field(kTrain, Rows(tables(), kTrain, pairs(kTrain, route + more)).at(0), slot));
  };
  const auto count = [&](Domain domain, const std::string& text) {
    return Rows(tables(), domain, pairs(domain, text)).count();
  };
  EXPECT_EQ(first("", kLeave), "05:00");
  EXPECT_EQ(first(",leave=15:00", kLeave), "15:00");
  EXPECT_EQ(count(kTrain, route + ",arrive=08:00"), 2);
  EXPECT_EQ(count(kTrain, route + ",leave=unknown"), 10);
  EXPECT_EQ(count(kTrain, ""), 2828);
  EXPECT_EQ(count(kHotel, "area=dontcare,food=indian"), 33);
  EXPECT_EQ(count(kHotel, "area=same area as the restaurant"), 0);
  EXPECT_EQ(count(kHotel, first_hotel + ",area=north"), 0);
}

TEST_F(MultidomainRules, AChoiceDelaysAnswersUntilANameSettlesIt) {
  want(kHotel, "area=east", "phone");
  EXPECT_EQ(open(), "hotel-inform(area=east)");
  EXPECT_EQ(say({"hotel-inform:choice=7,phone=01223315702"}), "hotel-inform(choice=any)");
  EXPECT_EQ(say({"hotel-inform:choice=7", "hotel-recommend:" + first_hotel}), "hotel-request(phone)");
  EXPECT_EQ(say({"hotel-inform:choice=1,phone=01223315702"}), "general-bye()");
  EXPECT_TRUE(verdict().strict_success);
}

TEST_F(MultidomainRules, NoOfferMovesToTheSecondChoiceAndThenEndsTheDialogue) {
  want(kHotel, "area=east", "phone").fail_info = pairs<Constraints>(kHotel, "area=west");
  EXPECT_EQ(open(), "hotel-inform(area=west)");
  EXPECT_EQ(say({"hotel-inform:choice=0"}), "hotel-inform(area=east)");
  EXPECT_EQ(say({"hotel-nooffer"}), "general-bye()");
  EXPECT_EQ(failure_causes()[cause_of(verdict(), {})], "the user walked away");
}

TEST_F(MultidomainRules, SelectGetsTheGoalsValueOrOneOfThoseOffered) {
  want(kHotel, "area=east", "price,phone");
  open();
  EXPECT_THAT(say({"hotel-select:area=north,area=south"}), "hotel-inform(area=east)");
  EXPECT_THAT(say({"hotel-select:price=cheap,price=moderate"}),
              AnyOf("hotel-inform(price=cheap)", "hotel-inform(price=moderate)"));
  EXPECT_EQ(say({}), "hotel-request(phone)");
}

TEST_F(MultidomainRules, NoBookMovesToTheSecondBookingAndThenEndsTheDialogue) {
  want(kHotel, first_hotel, "", "people=2,day=friday,stay=1").fail_book =
      pairs<BookingDetails>(kHotel, "stay=3");
  open();
  EXPECT_EQ(say({}), "hotel-inform(stay=3)");
  EXPECT_EQ(say({"booking-nobook"}), "hotel-inform(stay=1, day=friday, people=2)");
  EXPECT_EQ(say({"booking-book:people=5"}), "hotel-inform(people=2)");
  EXPECT_EQ(say({"booking-nobook"}), "general-bye()");
  EXPECT_FALSE(verdict().complete);
}

TEST_F(MultidomainRules, TheUserDeclinesToBookAndDoesNotMindOtherSlots) {
  want(kHotel, "area=east", "phone");
  open();
  EXPECT_EQ(say({"booking-inform"}), "hotel-inform(notbook=none)");
  EXPECT_EQ(say({"hotel-request:stars"}), "hotel-inform(stars=dontcare)");
  EXPECT_EQ(dialogue.belief.matches[kHotel], 7);
  EXPECT_EQ(say({"hotel-request:food", "train-nooffer", "general-bye"}), "hotel-request(phone)");
}

TEST_F(MultidomainRules, ATaxiGoesBetweenTheEarlierPlaces) {
  want(kAttraction, "area=east", "phone");
  want(kHotel, first_hotel, "phone");
  want(kTaxi, "leave=15:00", "car,phone");
  open();
  EXPECT_EQ(say({"attraction-inform:phone=01223902088", "taxi-request:depart,dest"}),
            "taxi-inform(dest=a and b guest house, depart=the attraction)");
}

TEST_F(MultidomainRules, AnAnswerMustHaveItsSlotsFormAndComeFromAFittingRow) {
  const auto answered = [&](const std::string& phone) {
    dialogue = {};
    want(kHotel, first_hotel, "phone");
    open();
    say({"hotel-inform:phone=" + phone});
    return verdict();
  };
  const Verdict name = answered("a and b guest house");
  EXPECT_TRUE(name.complete);
  EXPECT_FALSE(name.success);
  EXPECT_EQ(name.false_positives, 1);
  // Another hotel's number is near enough for ConvLab-2.
  const Verdict other = answered("01223353888");
  EXPECT_TRUE(other.success);
  EXPECT_FALSE(other.strict_success);
  EXPECT_TRUE(answered("01223315702").strict_success);
}

TEST_F(MultidomainRules, OnlyStrictSuccessChecksTheDetailsOfABooking) {
  const auto booked = [&](int turns_before, int row) {
    dialogue = {};
    want(kHotel, first_hotel, "", "people=2,day=friday,stay=1");
    open();
    for (int turn = 0; turn < turns_before; ++turn) say({});
    EXPECT_EQ(say({fmt::format("booking-book:ref={}", row)}), "general-bye()");
    return std::pair(verdict().success, verdict().strict_success);
  };
  EXPECT_EQ(booked(0, 0), std::pair(true, false));
  EXPECT_EQ(booked(1, 0), std::pair(true, true));
  EXPECT_EQ(booked(1, 1), std::pair(false, false));
  EXPECT_EQ(booked(1, 33), std::pair(false, false));
}

TEST_F(MultidomainRules, EachTraitOfTheFamilyShows) {
  const auto start = [&](const Temper& temper) {
    dialogue = {};
    want(kHotel, "area=east,stars=4", "phone");
    return open(temper);
  };
  EXPECT_EQ(start({.most_at_once = 1}), "hotel-inform()");
  EXPECT_EQ(start({.forgets = 1}), "hotel-inform()");
  EXPECT_EQ(say({"hotel-inform:area=north"}), "hotel-inform(area=east)");
  start({.patience = 2});
  EXPECT_EQ(say({}), "hotel-request(phone)");
  EXPECT_EQ(say({"hotel-inform:phone=01223315702"}), "general-bye()");
  EXPECT_FALSE(verdict().complete);
  start({.mishears = 1});
  EXPECT_EQ(say({"hotel-nooffer"}), "hotel-request(phone)");
  const std::string usual = start({});
  const std::string goal = world().describe(dialogue.user.goal);
  EXPECT_NE(start({.misspeaks = 1}), usual);
  EXPECT_EQ(world().describe(dialogue.user.goal), goal);
  start({.changes_mind = 1});
  EXPECT_THAT(say({}), StartsWith("hotel-inform("));
  EXPECT_NE(world().describe(dialogue.user.goal), goal);
}

TEST_F(MultidomainRules, NoSystemOverflowsTheAgendaOrKeepsTheUser) {
  int deepest = 0;
  for (int index = 0; index < 1000; ++index) {
    dialogue.start(tables(), goal_source(index % 2 == 0 ? "generated" : "train"), {}, kSeries, index);
    dialogue.user.temper = {.most_at_once = index % 3 == 0 ? 1 : 17, .changes_mind = 0.5F, .misspeaks = 0.2F};
    for (Draws draws{kSeries.at(index).at(99)}; !dialogue.over();) {
      SystemUtterance noise;
      for (int left = draws.below(index % 4 < 2 ? kActions + 1 : 2000); left > 0 && noise.size < kActions;
           --left) {
        const Tuple tuple =
            Tuple::of(static_cast<Domain>(draws.below(kDomains)), static_cast<Intent>(draws.below(kIntents)),
                      static_cast<Slot>(draws.below(kSlots)), draws.below(kValues));
        // Answers and refusals would end most dialogues before the agenda is deep.
        if (index % 4 < 2 || tuple.intent() == Intent::kRequest) noise.add(tuple);
      }
      dialogue.exchange(tables(), noise);
      deepest = std::max(deepest, dialogue.user.agenda.depth() + dialogue.said.size);
      ASSERT_LE(deepest, Agenda::kCapacity);
      ASSERT_LE(dialogue.said.size, std::ssize(dialogue.said.items));
    }
    ASSERT_LE(verdict().exchanges, kMaxExchanges);
  }
  EXPECT_GT(deepest, 30);
}

TEST_F(MultidomainRules, ThePolicysBitsMeanWhatConvlabsDoButForItsFaults) {
  want(kTrain, "depart=cambridge,dest=london kings cross,day=monday", "", "people=2");
  open();
  say({});
  SystemUtterance utterance;
  for (const Slot slot : {kLeave, kLeave, kReference})
    utterance.add(Tuple::of(kTrain, Intent::kInform, slot));
  utterance.add(Tuple::of(kTrain, Intent::kOfferBooked, kPeople));
  const Actions actions = actions_of(tables(), utterance);
  utter(tables(), dialogue, actions, Encoding::kConvlab, utterance);
  EXPECT_THAT(world().describe(utterance), HasSubstr("people=none"));
  utter(tables(), dialogue, actions, Encoding::kCorrected, utterance);
  EXPECT_EQ(world().describe(utterance),
            "train-inform(leave=05:00, leave=07:00, ref=00000000) train-offerbooked(people=2)");
  dialogue.exchange(tables(), utterance);
  const auto tail = [&](Encoding encoding) {
    std::vector<int> bits;
    observe(tables(), dialogue, {}, encoding).for_each([&](int position) { bits.push_back(position); });
    return bits;
  };
  // Goodbye; destination, day and departure; booked; ten trains; over.
  EXPECT_EQ(tail(Encoding::kCorrected), (std::vector{75, 295, 296, 298, 313, 320, 326, 330, 338, 339}));
  EXPECT_EQ(tail(Encoding::kConvlab), (std::vector{75, 295, 296, 298, 320, 326, 332, 338, 339}));
}

TEST_F(MultidomainRules, WordingOrdersTuplesAndFillsEveryPlaceholder) {
  Vocabulary words;
  const Phrasebook book(world(), testing::data_path(), word_tokenizer(words));
  const auto text = [&](Speaker speaker, const std::vector<Tuple>& tuples) {
    return sentences_of(words, book.word(speaker, tuples, kSeries));
  };
  const auto hotel = [](Intent intent, Slot slot, const char* value) {
    return Tuple::of(kHotel, intent, slot, world().value(value));
  };
  EXPECT_THAT(
      text(Speaker::kSystem, {hotel(Intent::kSelect, kArea, "north"), hotel(Intent::kInform, kParking, "no"),
                              hotel(Intent::kSelect, kArea, "south"),
                              Tuple::of(kPolice, Intent::kInform, kPostcode, world().value("cb11jg"))}),
      "The postcode of the police is cb11jg . It has no parking . Would you prefer north or south ?");
  EXPECT_EQ(text(Speaker::kUser, {hotel(Intent::kInform, kStars, "dontcare")}),
            "I do n't mind about the star rating of the hotel .");
  EXPECT_THAT(text(Speaker::kUser, {hotel(Intent::kInform, kArea, "north")}), HasSubstr("north"));
  for (const std::string& word : words.texts()) EXPECT_EQ(word.find('#'), std::string::npos) << word;
}

}  // namespace
}  // namespace throng::multidomain

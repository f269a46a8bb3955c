// Scripted dialogues on a table of four rows. The system is told the user's true act.
#include <map>

#include "support/tasks.hpp"

namespace throng::testing {
namespace {

using enum Action;

class Script {
 public:
  explicit Script(const std::string& goal, const std::string& booking_rate = "1.0")
      : task_(EditedTask()
                  .write("studios.csv",
                         "name,gear,district,size,fee,website\nOne Loft,drums,Millside,small,1,a\n"
                         "Two Loft,drums,Northgate,small,2,b\nOdd Studio,harp,Northgate,large,3,c\n"
                         "Far Loft,Westend pipes,Millside,medium,4,d\n")
                  .replace("task.toml", "name = \"gear\"", "name = 'gear'\nnever = ['Westend pipes']")
                  .replace("task.toml", "name = \"district\"", "name = 'district'\nvalues = ['Westend']")
                  .write("goals.json", "[" + goal + "]")
                  .replace("task.toml", "generate = 1000", "file = 'goals.json'")
                  .replace("task.toml", "format = 1", "format = 1\nbooking_rate = " + booking_rate)
                  .load()),
        view_(host_view(task_.tables)) {}

  /// Finds a seed under which these actions give these acts, the user's and the system's in turn.
  Ending play(const std::vector<Action>& actions, const std::string& expected, int first_seed = 0) {
    std::string last;
    for (seed = first_seed; seed < 500; ++seed) {
      dialogue = {};
      dialogue.start(view_, task_.user_index("formal"), RandomKey::from_seed(seed));
      Ending ending = Ending::kNotYet;
      Words acts = {kUserActNames[index_of(dialogue.turn().act)]};
      for (size_t turn = 0; turn < actions.size() && ending == Ending::kNotYet; ++turn) {
        listen();
        ending = dialogue.act(view_, actions[turn], false);
        acts.emplace_back(kSystemActNames[index_of(dialogue.tracker().turn().act)]);
        if (ending != Ending::kWrongAnswer) acts.emplace_back(kUserActNames[index_of(dialogue.turn().act)]);
      }
      last = join(acts);
      if (last.ends_with(expected)) return ending;
    }
    ADD_FAILURE() << "no seed gives: " << expected << "\nthe last gave: " << last;
    return Ending::kNotYet;
  }

  void listen() {
    Reading reading;
    dialogue.read(view_, reading);
    dialogue.hear(dialogue.turn().act, reading);
  }

  [[nodiscard]] bool strict() const { return dialogue.strictly_successful(); }
  [[nodiscard]] uint32_t allowed() const { return dialogue.tracker().allowed(view_); }
  [[nodiscard]] std::vector<int> state() const {
    std::vector<int> counts(view_.tracked_width());
    dialogue.tracker().describe(view_, [&](int index, int count) { counts.at(index) += count; });
    return counts;
  }

  Dialogue dialogue;
  int seed = 0;

 private:
  Task task_;
  TaskView view_;
};

constexpr const char* kHarp = R"({"constraints": {"gear": "harp"}, "requests": ["fee"]})";
constexpr const char* kBooking = R"({"constraints": {"name": "Odd Studio"},
  "booking": {"players": 3, "time": "10:00", "day": "monday"}, "second_booking": {"day": "friday"}})";

TEST(Rules, ARequestAnsweredFromAFittingRowSucceeds) {
  Script script(kHarp);
  EXPECT_EQ(script.play({kQuery, kProvide}, "present_result ask_info provide_info goodbye"),
            Ending::kSuccess);
  EXPECT_TRUE(script.strict());
  EXPECT_EQ(script.play({kQuery, kQuery, kProvide}, "anything_else no_other ask_info provide_info goodbye"),
            Ending::kSuccess);
  EXPECT_TRUE(script.strict());
}

TEST(Rules, AnActThatDoesNotAnswerTheUserFailsAtOnce) {
  Script script(kHarp);
  EXPECT_EQ(script.play({kQuery, kAsk}, "ask_info ask_type"), Ending::kWrongAnswer);
  EXPECT_FALSE(script.strict());
}

TEST(Rules, TheTenthSystemActEndsTheDialogue) {
  Script script(kHarp);
  EXPECT_EQ(script.play(std::vector(11, kAsk), "ask_type inform_type"), Ending::kOutOfTurns);
  EXPECT_EQ(script.dialogue.turns(), 10);
}

TEST(Rules, ATrueNoMatchSucceedsAndBringsTheSecondChoice) {
  Script none(R"({"constraints": {"gear": "harp", "size": "small"}, "requests": ["fee"]})");
  EXPECT_EQ(none.play({kAsk, kQuery}, "nomatch_result goodbye"), Ending::kSuccess);
  EXPECT_TRUE(none.strict());
  Script second(
      R"({"constraints": {"gear": "harp", "size": "small"}, "second_choice": {"gear": "drums"}, "requests": ["fee"]})");
  EXPECT_EQ(second.play({kAsk, kQuery, kQuery, kProvide},
                        "inform_type_change present_result ask_info provide_info goodbye"),
            Ending::kSuccess);
  EXPECT_TRUE(second.strict());
}

TEST(Rules, OnlyTheStrictJudgeMindsAValueThatWasMisheard) {
  // Extraction finds "10:00" in this time, so the system books another hour than the goal's.
  Script script(
      R"({"constraints": {"name": "Odd Studio"}, "booking": {"players": 3, "time": "half after 10:00", "day": "monday"}})");
  EXPECT_EQ(script.play({kQuery, kAskBooking, kBook}, "make_reservation booking_success goodbye"),
            Ending::kSuccess);
  EXPECT_FALSE(script.strict());
}

TEST(Rules, AFalseNoMatchFailsBothJudges) {
  // This row's gear holds a district's name and is not in the lexicon, so the system looks in the wrong
  // place.
  Script script(R"({"constraints": {"gear": "Westend pipes"}, "requests": ["fee"]})");
  EXPECT_EQ(script.play({kQuery}, "inform_type nomatch_result goodbye"), Ending::kUnsatisfied);
  EXPECT_FALSE(script.strict());
}

TEST(Rules, AFailedBookingIsTriedOnceMoreAndStillCounts) {
  Script script(kBooking, "0.0");
  EXPECT_EQ(script.play({kQuery, kAskBooking, kBook, kBook},
                        "booking_fail make_reservation_change_time booking_fail goodbye"),
            Ending::kSuccess);
  EXPECT_TRUE(script.strict());
}

TEST(Rules, AskingForWhatWasSaidOrBookingTooSoonFails) {
  Script script(kBooking);
  EXPECT_EQ(script.play({kQuery, kAskBooking}, "ask_reservation_info goodbye"), Ending::kUnsatisfied);
  EXPECT_FALSE(script.strict());
  // Under this seed the user's first booking request leaves something out.
  script.play({kQuery, kAskBooking}, "ask_reservation_info make_reservation");
  EXPECT_EQ(script.play({kQuery, kBook}, "booking_success goodbye", script.seed), Ending::kUnsatisfied);
  EXPECT_FALSE(script.strict());
}

TEST(Rules, TheStateCountsEntriesAndTheMaskFollowsThem) {
  Script script(kHarp);
  EXPECT_EQ(script.allowed(), set_of(kAsk));
  script.play({kAsk, kQuery}, "ask_type inform_type present_result ask_info");
  script.listen();
  // Act; gear, district and size (both "dontcare"), name; fee and website asked; booking; last action;
  // provided; rows shown, and since a change; five kinds of event.
  EXPECT_EQ(script.state(), (std::vector{0, 0, 1, 0, 0, 0, 0, 1, 1, 1, 0, 1, 0, 0, 0, 0,
                                         0, 1, 0, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0}));
  EXPECT_EQ(script.allowed(), set_of(kAsk, kQuery, kProvide, kAskBooking));
}

TEST(Rules, ARandomSubsetHasAUniformSize) {
  constexpr int kDraws = 18000;
  std::map<SlotSet, int> counts;
  for (int draw = 0; draw < kDraws; ++draw) ++counts[random_subset(0b1101, RandomKey::from_seed(draw))];
  ASSERT_EQ(counts.size(), 7U);
  // Four standard deviations.
  for (const auto& [subset, count] : counts)
    EXPECT_NEAR(count, subset == 0b1101 ? kDraws / 3 : kDraws / 9, 250) << subset;
}

}  // namespace
}  // namespace throng::testing

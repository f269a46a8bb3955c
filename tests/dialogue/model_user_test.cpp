// The rules and judges of users with networks, on scripted replies.
#include "dialogue/manner.hpp"
#include "dialogue/sentence_book.hpp"
#include "support/tasks.hpp"

namespace throng::testing {
namespace {

using enum Action;
constexpr UserAct kInformType = UserAct::kInformType;

constexpr const char* kDrums = R"({"constraints": {"gear": "drums"}, "requests": ["fee"]})";
constexpr const char* kTuba = R"({"constraints": {"gear": "tuba"}, "requests": ["fee"]})";
constexpr const char* kTubaThenHarp =
    R"({"constraints": {"gear": "tuba"}, "second_choice": {"gear": "harp"}, "requests": ["fee"]})";
constexpr const char* kBooking = R"({"constraints": {"gear": "harp"},
  "booking": {"players": 3, "time": "10:00", "day": "monday"}, "second_booking": {"day": "friday"}})";

Task task_with(const char* goal, Mind mind, SecondChoice rule) {
  Task task = EditedTask()
                  .write("studios.csv",
                         "name,gear,district,size,fee,website\nOne Loft,drums,Millside,small,1,a\n"
                         "Two Loft,drums,Northgate,small,2,b\nOdd Studio,harp,Northgate,large,3,c\n")
                  .replace("task.toml", "name = \"gear\"", "name = 'gear'\nvalues = ['tuba']")
                  .write("goals.json", std::string("[") + goal + "]")
                  .replace("task.toml", "generate = 1000", "file = 'goals.json'")
                  .replace("task.toml", "format = 1", "format = 1\nbooking_rate = 1.0")
                  .load();
  task.add_model_user(cpu_backend(), "net", {mind, rule, "", "", {}}, "");
  return task;
}

class Talk {
 public:
  Talk(const char* goal, Mind mind, SecondChoice rule = SecondChoice::kOnSecondMention)
      : task_(task_with(goal, mind, rule)), book_(cpu_backend(), task_) {
    dialogue.start(book_.on_host(), task_.user_index("net"), RandomKey::from_seed(0));
  }

  /// Returns the words with their values.
  std::string user(const std::string& sentence, UserAct act = kInformType) {
    EXPECT_TRUE(dialogue.awaits_reply());
    const int32_t number = book_.add(sentence);
    ending = dialogue.take_reply(book_.on_host(), {number, kNone, act});
    return book_.user_text(dialogue.message(), dialogue.wishes());
  }

  /// Returns whether the judge has found no fault so far.
  bool system(Action action) {
    Reading reading;
    dialogue.read(book_.on_host(), reading);
    dialogue.hear(dialogue.turn().act, reading);
    ending = dialogue.act(book_.on_host(), action, false);
    return !dialogue.faulted();
  }

  Dialogue dialogue;
  Ending ending = Ending::kNotYet;

 private:
  Task task_;
  SentenceBook book_;
};

/// Whether the last action is good after these sentences and actions.
bool judged(Mind mind, const std::vector<std::pair<const char*, Action>>& turns,
            const char* goal = kBooking) {
  Talk talk(goal, mind);
  bool good = true;
  for (const auto& [sentence, action] : turns) {
    EXPECT_TRUE(good) << "before " << sentence;
    talk.user(sentence);
    good = talk.system(action);
  }
  return good;
}

TEST(TextJudge, MarksEachActAgainstTheLastText) {
  const std::pair search = {"i need value_gear", kQuery};
  const auto after_search = [&](const char* sentence, Action action) {
    return judged(Mind::kSentences, {search, {sentence, action}});
  };
  EXPECT_TRUE(judged(Mind::kSentences, {{"i need value_gear", kAsk}}));
  EXPECT_FALSE(judged(Mind::kSentences, {{"hello there", kAsk}}));
  EXPECT_FALSE(after_search("hello there", Action::kGoodbye));
  EXPECT_TRUE(after_search("hello there", kProvide));
  EXPECT_TRUE(after_search("what is the phone number ?", kProvide));
  EXPECT_FALSE(after_search("what is the phone number ?", kQuery));
  EXPECT_TRUE(after_search("what is the reference number ?", kBook));
  EXPECT_FALSE(after_search("what is the reference number ?", kProvide));
  EXPECT_TRUE(after_search("on value_day please", kAskBooking));
  EXPECT_FALSE(after_search("value_players of us , value_day at value_time", kAskBooking));
  EXPECT_TRUE(after_search("can i book it ?", kAskBooking));
  EXPECT_FALSE(after_search("can i have it ?", kAskBooking));
  EXPECT_FALSE(after_search("can i book it ?", kBook));
  // The only harp has been shown, so "no match" is untrue.
  EXPECT_FALSE(after_search("any more ?", kQuery));
  EXPECT_FALSE(after_search("it must have value_gear", kProvide));
  EXPECT_TRUE(judged(Mind::kSentences, {search}, kTuba));
  EXPECT_FALSE(judged(Mind::kSentences, {{"i want odd studio", kAsk}}));
  EXPECT_TRUE(judged(Mind::kActsAndSentences, {{"i want odd studio", kAsk}}));
}

TEST(TextJudge, FarewellsAreKnownByTheirWords) {
  const auto leaves = [](const char* text) {
    return has_manner(manner_of(Normalizer().tokens(text)), Manner::kFarewell);
  };
  for (const char* text :
       {"Goodbye.", "thanks, the address too", "have a nice day", "that's all, ok?", "all set"})
    EXPECT_TRUE(leaves(text)) << text;
  for (const char* text : {"thanks, and the address?", "all set but for the phone", "yes please"})
    EXPECT_FALSE(leaves(text)) << text;
}

TEST(ModelUser, PublishedSuccessIgnoresTheGoalAndStrictSuccessDoesNot) {
  for (const bool asks : {false, true}) {
    Talk talk(kDrums, Mind::kSentences);
    talk.user("thanks , i need value_gear");
    EXPECT_EQ(talk.ending, Ending::kNotYet);
    talk.system(kQuery);
    if (asks) {
      talk.user("more information please");
      talk.system(kProvide);
    }
    talk.user("thank you");
    EXPECT_EQ(talk.ending, Ending::kSuccess);
    EXPECT_EQ(talk.dialogue.strictly_successful(), asks);
  }
}

TEST(ModelUser, TheEleventhSystemActEndsTheDialogueWithoutFailingIt) {
  Talk talk(kDrums, Mind::kSentences);
  talk.user("i need value_gear");
  for (Action action = kQuery; talk.ending == Ending::kNotYet; action = kProvide) {
    talk.system(action);
    talk.user("go on");
  }
  EXPECT_EQ(talk.dialogue.turns(), 11);
  EXPECT_EQ(talk.ending, Ending::kSuccess);
  EXPECT_FALSE(talk.dialogue.strictly_successful());
}

TEST(ModelUser, OnlyANetworkThatWritesActsHasThePairRule) {
  for (const Mind mind : {Mind::kSentences, Mind::kActsAndSentences}) {
    Talk talk(kDrums, mind);
    talk.user("i need value_gear");
    talk.system(kQuery);
    talk.user("go on", UserAct::kAskInfo);
    talk.system(kQuery);
    EXPECT_EQ(talk.ending, mind == Mind::kSentences ? Ending::kNotYet : Ending::kWrongAnswer);
  }
}

TEST(ModelUser, PlaceholdersTakeTheSecondChoiceByTheUsersRule) {
  Talk eager(kTubaThenHarp, Mind::kSentences);
  Talk patient(kTubaThenHarp, Mind::kSentences, SecondChoice::kAfterRefusal);
  for (Talk* talk : {&eager, &patient}) {
    EXPECT_EQ(talk->user("a value_gear"), "a tuba");
    talk->system(kAsk);
    EXPECT_EQ(talk->user("a value_gear"), talk == &eager ? "a harp" : "a tuba");
    talk->system(kQuery);
    EXPECT_EQ(talk->user("a value_gear"), "a harp");
    EXPECT_EQ(talk->ending, Ending::kNotYet);
  }
  Talk without(kTuba, Mind::kSentences);
  const std::string invented = without.user("a value_gear in value_district");
  EXPECT_THAT(invented, ::testing::MatchesRegex("a tuba in (millside|northgate)"));
  without.system(kQuery);
  EXPECT_EQ(without.user("a value_gear in value_district"), invented);
  EXPECT_EQ(without.ending, Ending::kSuccess);
}

TEST(ModelUser, PredictedActsAreRepairedToFitTheGoal) {
  const auto repaired = [](const char* text, UserAct predicted, SystemTurn system, bool row_shown) {
    const Task task = task_with(text, Mind::kSentences, SecondChoice::kOnSecondMention);
    const TaskView view = host_view(task.tables);
    ModelUser user;
    user.start(view.goals[0]);
    user.say_act(view, view.goals[0], UserAct::kGoodbye, {}, false, {0});
    EXPECT_EQ(user.turn().act, kInformType);
    user.say_act(view, view.goals[0], predicted, system, row_shown, {0});
    Words parts = {kUserActNames[index_of(user.turn().act)]};
    for (const Slot* slot : task.schema.slots_of(user.turn().act, user.turn().slots)) {
      const bool of_goal = slot->takes_value() && has_bit(view.goals[0].first_slots, slot->index);
      parts.push_back(of_goal ? task.values[user.wishes().values[slot->index]] : slot->name);
    }
    return join(parts);
  };
  EXPECT_EQ(repaired(kDrums, kInformType, {SystemAct::kAskType, 0b011}, false), "inform_type drums");
  EXPECT_EQ(repaired(kDrums, kInformType, {SystemAct::kAskType, 0b110}, false), "inform_type");
  EXPECT_EQ(repaired(kDrums, kInformType, {SystemAct::kPresentResult}, true), "ask_info fee");
  EXPECT_EQ(repaired(kBooking, kInformType, {SystemAct::kPresentResult}, true),
            "make_reservation 3 10:00 monday");
  EXPECT_EQ(repaired(kTubaThenHarp, kInformType, {SystemAct::kNoMatch}, false), "inform_type_change harp");
  EXPECT_EQ(repaired(kTuba, kInformType, {SystemAct::kNoMatch}, false), "goodbye");
  EXPECT_EQ(repaired(kTuba, UserAct::kInformTypeChange, {SystemAct::kNoMatch}, false), "inform_type tuba");
  EXPECT_EQ(repaired(kDrums, UserAct::kAskInfo, {SystemAct::kAskType, 0b010}, false), "inform_type drums");
  EXPECT_EQ(repaired(kBooking, UserAct::kChangeReservation, {SystemAct::kBookingFail}, true),
            "make_reservation_change_time friday");
  EXPECT_EQ(repaired(kDrums, UserAct::kMakeReservation,
                     {SystemAct::kAskReservationInfo, 2 << kFirstBookingSlot}, true),
            "make_reservation time");
}

TEST(SentenceBook, AnyTextIsSpokenWithinTheLimitOfTokens) {
  const Task task = task_with(kDrums, Mind::kSentences, SecondChoice::kOnSecondMention);
  SentenceBook book(cpu_backend(), task);
  const int32_t endless = book.add(join(Words(100, "value_name")));
  const int32_t strange = book.add("zyzzyva 731 7:77 ;");
  EXPECT_EQ(book.add("zyzzyva 731 7:77 ;"), strange);
  const TaskView view = book.on_host();
  EXPECT_EQ(view.sentences[endless].pieces.count, kMaxTokens / 2);
  EXPECT_TRUE(has_manner(view.sentences[endless].manner, Manner::kOneWord));
  const auto token = [&](int at) {
    return view.tokens[view.pieces[view.sentences[strange].pieces.first + at]];
  };
  EXPECT_EQ(token(0).classifier_word, 0);
  EXPECT_EQ(token(0).state_word, kNone);
  EXPECT_TRUE(token(1).is_number);
}

}  // namespace
}  // namespace throng::testing

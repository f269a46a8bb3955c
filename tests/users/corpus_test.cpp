#include "users/corpus.hpp"

#include <gtest/gtest.h>

#include "support/tasks.hpp"

namespace throng {
namespace {

TEST(LabelledCorpus, JoinsTextsActsGoalsAndSpans) {
  SKIP_WITHOUT_RESTAURANT();
  const Task task = Task::load("restaurant", testing::data_path());
  const auto slots = [&](const Words& names) {
    SlotSet set = 0;
    for (const std::string& name : names) set |= bit(task.schema.find(name)->index);
    return set;
  };
  const UserCorpus corpus = labelled_corpus(task);
  ASSERT_EQ(corpus.size(), 1310U);
  int turns = 0;
  int unlabelled = 0;
  int second_choices = 0;
  for (const CorpusDialogue& dialogue : corpus) {
    if ((dialogue.goal.second & kSearchSlots) != 0) ++second_choices;
    turns += static_cast<int>(dialogue.turns.size());
    for (const CorpusTurn& turn : dialogue.turns) unlabelled += turn.acts.empty() ? 1 : 0;
  }
  EXPECT_EQ(turns, 5755);
  EXPECT_EQ(unlabelled, 11);
  EXPECT_EQ(second_choices, 187);

  const CorpusDialogue& annotated = corpus[1];
  EXPECT_EQ(annotated.goal.first, slots({"food", "area", "pricerange", "people", "time", "day"}));
  EXPECT_EQ(annotated.turns[0].system, kGreeting);
  EXPECT_EQ(annotated.turns[1].span.offered, (Words{"curry prince", "pizza hut fen ditton"}));
  const CorpusTurn& booking = annotated.turns[4];
  EXPECT_EQ(booking.span.informed, (Words{"pizza hut fen ditton", "italian", "east", "moderate"}));
  EXPECT_EQ(booking.span.requested, (Words{"people", "time"}));
  EXPECT_EQ(booking.said, "i will have 5 people and we would like 12:15 if possible. thanks.");
  EXPECT_EQ(booking.sentence,
            "i will have value_people people and we would like value_time if possible . thanks .");
  EXPECT_EQ(booking.acts.at(0).act, UserAct::kMakeReservation);
  EXPECT_EQ(booking.acts.at(0).slots, slots({"people", "time"}));

  // MultiWOZ gives this dialogue's acts no slots.
  const CorpusDialogue& bare = corpus[700];
  EXPECT_EQ(bare.turns[1].span.informed, Words{kNoOffer});
  EXPECT_EQ(bare.turns[2].span.informed, (Words{"bangkok city", "thai", "expensive", "centre"}));
  EXPECT_EQ(bare.turns[2].acts.at(0).slots, slots({"address", "phone"}));
}

TEST(LabelledCorpus, NeedsGoalsFromMultiwoz) {
  EXPECT_FAILS_WITH(labelled_corpus(testing::sample_task()), "labelled restaurant dialogues");
}

}  // namespace
}  // namespace throng

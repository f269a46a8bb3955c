// The restaurant task against counts taken from the published programs.
#include <algorithm>
#include <set>

#include "dialogue/sentence_book.hpp"
#include "support/tasks.hpp"

namespace throng::testing {
namespace {

/// Plays by the rule policy with the user's true acts, calling `inspect` on each utterance.
template <class Inspect>
void play_by_rule(const Task& task, int user, int dialogues, Inspect inspect) {
  const TaskView view = host_view(task.tables);
  for (int seed = 0; seed < dialogues; ++seed) {
    Dialogue dialogue;
    dialogue.start(view, user, RandomKey::from_seed(seed));
    do {
      inspect(view, dialogue);
      Reading reading;
      dialogue.read(view, reading);
      dialogue.hear(dialogue.turn().act, reading);
    } while (dialogue.act(view, dialogue.tracker().rule_action(view), true) == Ending::kNotYet);
  }
}

TEST(Restaurant, HasThePublishedGoalsWordsAndLexicon) {
  SKIP_WITHOUT_RESTAURANT();
  Task task = Task::load("restaurant", data_path());
  const TaskView view = host_view(task.tables);
  const auto goals_with = [&](auto condition) { return std::ranges::count_if(task.tables.goals, condition); };
  const auto constraints = [](const Goal& goal) {
    return Constraints{goal.first, uint32_t{goal.first_slots} & kSearchSlots};
  };
  EXPECT_EQ(view.goal_count, 1768);
  EXPECT_EQ(goals_with([](const Goal& goal) { return goal.requests != 0; }), 852);
  EXPECT_EQ(goals_with([&](const Goal& goal) { return count_bits(constraints(goal).slots) == 1; }), 288);
  EXPECT_EQ(goals_with([&](const Goal& goal) { return count_bits(constraints(goal).slots) == 3; }), 437);
  EXPECT_EQ(goals_with([&](const Goal& goal) { return has_bit(goal.first_slots, view.name_slot()); }), 186);
  EXPECT_EQ(goals_with([](const Goal& goal) { return (goal.second_slots & kSearchSlots) != 0; }), 324);
  EXPECT_EQ(goals_with([](const Goal& goal) { return (goal.second_slots & ~kSearchSlots) != 0; }),
            2 * (176 + 118));
  EXPECT_EQ(goals_with([&](const Goal& goal) { return count_fitting(view, constraints(goal)) == 0; }), 277);

  const Token party_size = task.tables.tokens[task.tokens.find("value_count")];
  EXPECT_EQ(party_size.state_word, kNone);
  EXPECT_EQ(task.classifier_vocabulary[party_size.classifier_word], "value_people");
  EXPECT_EQ(view.state_width(), 831);
  EXPECT_EQ(task.state_words[0], "000");
  EXPECT_EQ(task.state_words[797], "zmzlmlr9");
  EXPECT_EQ(std::ranges::count(task.tables.trie, task.schema.find("food")->index, &TrieNode::slot), 89);

  EXPECT_EQ(extract(task, "A moderately priced modern European place around here"),
            "a value_pricerange -ly priced value_food place value_area here | food=modern european "
            "area=around pricerange=moderate");
  EXPECT_EQ(extract(task, "may I ask about Ask"), "may i ask about restaurant_name | name=ask");
  EXPECT_EQ(extract(task, "looking for 2, for 3 of them, mid-range"),
            "looking for 2 , for 3 of them , value_princerange |");
  EXPECT_EQ(extract(task, "for five of us at 1415"),
            "for value_count of us at value_time | people=5 time=1415");
}

TEST(Restaurant, CompiledSentencesHaveTheTokensOfTheirText) {
  SKIP_WITHOUT_RESTAURANT();
  const Task task = Task::load("restaurant", data_path());
  const SentenceBook book(cpu_backend(), task);
  for (const char* user : {"agen_t", "agen_r"}) {
    std::set<int32_t> sentences;
    play_by_rule(task, task.user_index(user), 2000, [&](const TaskView& view, const Dialogue& dialogue) {
      Utterance spoken{};
      speak(view, dialogue.message(), dialogue.wishes(), spoken);
      Words tokens;
      for (int i = 0; i < spoken.length; ++i) tokens.push_back(task.tokens[spoken.tokens[i]]);
      ASSERT_EQ(tokens, task.normalizer.tokens(book.user_text(dialogue.message(), dialogue.wishes())));
      sentences.insert(dialogue.message().sentence);
    });
    EXPECT_GT(sentences.size(), 30U);
  }
}

}  // namespace
}  // namespace throng::testing

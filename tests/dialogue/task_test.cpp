#include "rl/act_classifier.hpp"
#include "rl/evaluation.hpp"
#include "support/tasks.hpp"

namespace throng::testing {
namespace {

TEST(Extraction, FindsTimesPhrasesAndCounts) {
  Task task = sample_task();
  EXPECT_EQ(extract(task, "A grand piano in OLD HARBOUR, small or large."),
            "value_gear in value_district , value_size or value_size . | gear=a grand piano district=Old "
            "Harbour size=large");
  EXPECT_EQ(extract(task, "7 of us, 2 cars, friday 6 pm"),
            "value_players of us , 2 cars , value_day value_time | players=7 time=6pm day=friday");
  EXPECT_EQ(extract(task, "amber cellar"), "value_name | name=Amber Cellar Studio");
  EXPECT_EQ(extract(task, "amber old"), "amber old |");
  EXPECT_EQ(extract(task, ""), "|");
}

TEST(Extraction, TheLongerOfTwoOverlappingPhrasesWins) {
  Task task = EditedTask().replace("studios.csv", "Amber Loft", "Harbour Lights Hall").load();
  EXPECT_EQ(extract(task, "old harbour lights hall"), "old value_name | name=Harbour Lights Hall");
  EXPECT_EQ(extract(task, "old harbour lights"), "value_district lights | district=Old Harbour");
}

TEST(Extraction, ACountCueOutranksANumberInTheDatabase) {
  Task task = EditedTask().replace("studios.csv", "medium", "4").load();
  EXPECT_EQ(extract(task, "4 players"), "value_players players | players=4");
  EXPECT_EQ(extract(task, "size 4"), "size value_size | size=4");
}

TEST(Task, SpellingsThatSoundAlikeAreOneValue) {
  Task task = sample_task();
  for (const char* spelling : {"LARGE", "large.", "ｌａｒｇｅ", " large\u00a0"})
    EXPECT_EQ(task.add_value(spelling), task.add_value("large"));
  EXPECT_EQ(task.add_value("caf\u00e9"), task.add_value("Cafe\u0301"));
  EXPECT_NE(task.add_value("caf\u00e9"), task.add_value("cafe"));
  EXPECT_FAILS_WITH(EditedTask().replace("studios.csv", "medium", "-").load(),
                    "not a value that a user can say");
}

TEST(Task, MistakesInAFolderNameTheirPlace) {
  const auto edited = [](const char* file, const char* from, const std::string& to) {
    return EditedTask().replace(file, from, to).load();
  };
  EXPECT_FAILS_WITH(Task::load("no-such-task", {}), "there is no task \"no-such-task\"");
  EXPECT_FAILS_WITH(Task::load("restaurant", "/no/data"), "run `throng data fetch`");
  EXPECT_FAILS_WITH(edited("task.toml", "format = 1", "format = 2"), "reads up to 1");
  EXPECT_FAILS_WITH(edited("task.toml", "generate", "generat"), "goals.generat is not a known key");
  EXPECT_FAILS_WITH(edited("task.toml", "role = \"name\"", ""), "exactly one with the role \"name\"");
  EXPECT_FAILS_WITH(edited("task.toml", "{size} room", "{colour} room"),
                    "system.present_result has the field {colour}");
  EXPECT_FAILS_WITH(edited("studios.csv", "gear", "equipment"), "no column named \"gear\"");
  EXPECT_FAILS_WITH(edited("studios.csv", "Amber Loft", ""), "row 2: \"name\" is empty");
  EXPECT_FAILS_WITH(edited("users/formal.toml", "studio {slots}", "studio"), "opening.say needs {slots}");
  EXPECT_FAILS_WITH(edited("users/formal.toml", "goodbye.", join(Words(70, "bye"))), "the limit is 64");
}

TEST(Task, MistakesInGoalsNameTheGoal) {
  const auto with_goal = [](const std::string& goal) {
    return EditedTask()
        .write("goals.json", "[" + goal + "]")
        .replace("task.toml", "generate = 1000", "file = 'goals.json'")
        .load();
  };
  EXPECT_FAILS_WITH(with_goal(R"({"constraints": {"day": "x"}})"), "goal 1: \"day\" is not a search slot");
  EXPECT_FAILS_WITH(with_goal(R"({"requests": ["fee"]})"), "at least one constraint");
  EXPECT_FAILS_WITH(with_goal(R"({"constraints": {"gear": "x"}})"), "either requests or a booking");
  EXPECT_FAILS_WITH(with_goal(R"({"constraints": {"gear": "x"}, "booking": {"day": "y"}})"),
                    "every booking slot");
  EXPECT_FAILS_WITH(with_goal(""), "must hold a list of goals");
}

TEST(Task, TheFingerprintFollowsTheContents) {
  EXPECT_EQ(EditedTask().load().fingerprint(), sample_task().fingerprint());
  EXPECT_NE(EditedTask().replace("users/formal.toml", "thank you", "thanks").load().fingerprint(),
            sample_task().fingerprint());
}

TEST(Task, OneWithoutBookingsCanBePlayed) {
  EditedTask edited;
  const std::string slots = read_text(edited.path() / "task.toml");
  edited.write("task.toml", slots.substr(0, slots.find("[[slots]]\nname = \"players\"")));
  const std::string user = read_text(edited.path() / "users/formal.toml");
  std::filesystem::remove_all(edited.path() / "users");
  edited.write("users/formal.toml",
               user.substr(0, user.find("[make_reservation]")) + user.substr(user.find("[anything_else]")));
  const Task task = edited.load();
  Environment environment(cpu_backend(), task, act_classifier(cpu_backend(), task));
  const Trial trial{cast_of(task, {"formal"}), 500};
  EXPECT_GT(evaluate(environment, {Chooser::kRule}, trial).scores[0].strict_success, 95);
  EXPECT_LT(evaluate(environment, {Chooser::kRandom}, trial).scores[0].success, 50);
}

}  // namespace
}  // namespace throng::testing

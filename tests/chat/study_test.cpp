// The answers in these tests are scripts, and stay in temporary folders.
#include <map>
#include <set>

#include "chat/planning.hpp"
#include "chat/sitting.hpp"
#include "chat/study_report.hpp"
#include "chat/typing.hpp"
#include "rl/policy_file.hpp"
#include "support/command.hpp"
#include "support/tasks.hpp"

namespace throng::chat {
namespace {

using testing::cpu_backend;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kSystems = R"(
[[systems]]
name = "first<b>"
policy = "rule"
[[systems]]
name = "second"
policy = "random"
)";

class StudyTest : public ::testing::Test {
 protected:
  Plan planned(const std::string& config) {
    return plan_study(cpu_backend(), folder.write("study.toml", config), testing::data_path());
  }
  Study created(const std::string& config, const std::string& name = "study") {
    Study::create(folder / name, planned(config));
    return Study(folder / name);
  }
  static std::string sit(const Study& study, int rater, const std::string& typed) {
    Sitting sitting(study, rater, cpu_backend(), testing::data_path());
    return screen_after(typed, [&](Console& console) { sitting.run(console); });
  }
  /// What a rater types to give `answers(goal, subject)` in the first `count` items.
  template <class Answers>
  static std::string script(const Study& study, int rater, size_t count, const Answers& answers) {
    std::string typed;
    const size_t each = study.plan().subjects.size();
    for (size_t at = 0; at < count; ++at)
      typed += answers(at / each, study.plan().raters[rater].rounds[at / each].items[at % each].subject);
    return typed;
  }
  /// A table of the report as CSV, less its quotes.
  static std::string csv(const Study& study, const std::string& name) {
    std::string text = report_of(study).page.exports().at("tables/" + name + ".csv");
    std::erase(text, '"');
    return text;
  }
  static void edit(const Path& file, const std::string& from, const std::string& to) {
    std::string text = read_bytes(file);
    write_atomically(file, text.replace(text.find(from), from.size(), to));
  }

  testing::TempFolder folder;
};

TEST_F(StudyTest, DealsThePapersMixOfDistinctGoalsAndShufflesTheSystems) {
  const std::string config = std::string("task = 'sample'\nraters = ['a', 'b', 'c', 'd', 'e']") + kSystems;
  const Study study = created(config);
  std::set<std::string> goals;
  int first_leads = 0;
  for (const Rater& rater : study.plan().raters) {
    EXPECT_EQ(rater.rounds.size(), 10);
    EXPECT_EQ(std::ranges::count(rater.rounds, true, &Round::simple), 4);
    for (const Round& round : rater.rounds) {
      goals.insert(round.goal);
      EXPECT_EQ(round.simple,
                round.goal.find("Book") == std::string::npos && round.goal.find("If") == std::string::npos);
      first_leads += round.items.front().subject == 0 ? 1 : 0;
    }
  }
  EXPECT_EQ(goals.size(), 50);
  EXPECT_NEAR(first_leads, 25, 11);  // Three standard deviations.
  EXPECT_EQ(created(config, "again").plan().id, study.plan().id);
  const Plan other = planned("seed = 1\n" + config);
  for (const Rater& rater : other.raters) {
    for (const Round& round : rater.rounds) goals.insert(round.goal);
  }
  EXPECT_GT(goals.size(), 75);
}

TEST_F(StudyTest, RefusesPlansThatCannotWork) {
  const std::string task = "task = 'sample'\n";
  EXPECT_FAILS_WITH(planned(task + "raters = 'a'"), "either [[systems]] to talk to or users");
  EXPECT_FAILS_WITH(planned(task + "raters = ['Ana', 'ana']" + kSystems), "\"ana\" twice");
  EXPECT_FAILS_WITH(planned(task + "raters = ['']" + kSystems), "a name is one line");
  EXPECT_FAILS_WITH(planned(task + "raters = 'a'\ngaols = 3" + kSystems), "gaols");
  EXPECT_FAILS_WITH(
      planned(task + "raters = ['a', 'b', 'c', 'd', 'e', 'f', 'g']\ngoals = 100\nsimple_goals = 100" +
              kSystems),
      "700 simple and 0 complex goals");
  EXPECT_FAILS_WITH(planned(task + "raters = 'a'\nusers = ['nobody']"), "no user named \"nobody\"");
  EXPECT_FAILS_WITH(Study::create(folder.path(), {}), "not an empty folder");
  EXPECT_FAILS_WITH(Study(folder.path()), "not a study's folder");
}

TEST_F(StudyTest, IsBlindAndGoesOnAfterAStopAtAnyLine) {
  const std::string config = std::string("task = 'sample'\nraters = 'Ana'\ngoals = 1") + kSystems;
  const Words lines = {"/done", "/back", "drums", "any", "what else?", "/goal", "/done", "maybe",
                       "y",     "/back", "N",     "yes", "y",          "/back", "n",     "harp",
                       "/back", "bye",   "/done", "y",   "y",          "y"};
  const Study whole = created(config, "whole");
  const std::string screen = sit(whole, whole.rater_named("ANA"), join(lines, "\n"));
  EXPECT_THAT(screen, ::testing::EndsWith("You have finished. Thank you.\n"));
  EXPECT_THAT(screen, HasSubstr("The system noted: gear = drums"));
  for (const char* secret : {"first<b>", "second", "rule", "random"})
    EXPECT_THAT(screen, Not(HasSubstr(secret)));
  const std::vector<Record> records = whole.records(0);
  ASSERT_EQ(records.size(), 2);
  EXPECT_EQ(records[0].turns.size(), 3);
  EXPECT_THAT(records[0].answers, ElementsAre(0, 1, 0));
  EXPECT_THAT(records[1].answers, ElementsAre(1, 1, 1));

  const Study broken = created(config, "broken");
  for (const std::string& line : lines) sit(broken, 0, line);
  EXPECT_EQ(read_bytes(broken.answers_file(0)), read_bytes(whole.answers_file(0)));
  EXPECT_FAILS_WITH(whole.rater_named("Ben"), "its raters are Ana");
}

TEST_F(StudyTest, RefusesChangedSystemsDamagedAnswersAndASecondTerminal) {
  const Task& task = testing::sample_task();
  const Path policy = folder / "policy.safetensors";
  const auto save = [&](int seed) {
    save_policy(policy, task, 8, random_policy(task.tables, 8, RandomKey::from_seed(seed)));
  };
  save(0);
  const Study study = created(
      fmt::format("task = 'sample'\nraters = 'a'\n[[systems]]\nname = 'x'\npolicy = '{}'", policy.string()));
  sit(study, 0, "drums\n/done\ny\ny\ny\nharp\n");
  {
    const Sitting first(study, 0, cpu_backend(), {});
    EXPECT_FAILS_WITH(sit(study, 0, ""), "another terminal");
  }
  const Path file = study.answers_file(0);
  const std::string sound = read_bytes(file);
  for (const auto& [from, to, message] : {std::tuple("\"format\": 1", "\"format\": 2", "has format 2"),
                                          {"\"study\": \"", "\"study\": \"0", "another study"},
                                          {"    1,", "    7,", "record 1 does not fit"},
                                          {"    1,", "", "record 1 does not fit"},
                                          {"\"ended\"", "\"over\"", "is damaged"},
                                          {"\"said\": \"harp", "\"said\": \"harp\"", "rater-1.json"}}) {
    edit(file, from, to);
    EXPECT_FAILS_WITH(sit(study, 0, ""), message);
    write_atomically(file, sound);
  }
  std::vector<Record> records = study.records(0);
  records.back().turns.back().answer = "Something else.";
  study.save(0, records);
  EXPECT_FAILS_WITH(sit(study, 0, ""), "now gets other answers");
  save(1);
  EXPECT_FAILS_WITH(sit(study, 0, ""), "has changed since the study was planned");
  edit(folder / "study/study.json", "\"subject\": 0", "\"subject\": 1");
  EXPECT_FAILS_WITH(Study(folder / "study"), "every subject once");
}

TEST_F(StudyTest, TotalsTheGoalsThatWereFinishedWithEverySystem) {
  const Study study =
      created(std::string("task = 'sample'\nraters = ['=a', 'b', 'c']\ngoals = 4") + kSystems);
  EXPECT_FAILS_WITH(report_of(study), "no rater has finished a goal");
  const auto answers = [](size_t goal, int subject) {
    return std::string("<script>drums\n/done\n") + (subject == 1 ? "n\ny\nn\n"
                                                    : goal == 0  ? "y\ny\nn\n"
                                                                 : "y\ny\ny\n");
  };
  sit(study, 0, script(study, 0, 8, answers));
  const auto table = [&](const std::string& name) { return csv(study, name); };
  // Wilson's interval for 3 in 4.
  EXPECT_THAT(table("totals"), HasSubstr("first<b>,4,75,30.064184,95.441274,100,"));
  sit(study, 1, script(study, 1, 5, answers));
  // Rates of 75 and 50 are two raters' only, whose interval is wider than all that is possible.
  EXPECT_THAT(table("totals"), HasSubstr("first<b>,6,66.666667,0,100,100,60.966571,100,"));
  EXPECT_THAT(table("totals"), HasSubstr("second,6,0,0,39.033429,0,"));
  EXPECT_THAT(table("by-rater"), HasSubstr("'=a,first<b>,4,75,"));
  EXPECT_THAT(table("by-rater"), HasSubstr("\nb,first<b>,2,50,"));
  EXPECT_THAT(table("by-rater"), Not(HasSubstr("\nc,")));
  EXPECT_EQ(std::ranges::count(table("answers"), '\n'), 13);
  const std::string html = report_of(study).page.html();
  EXPECT_THAT(html, HasSubstr("12 of 24 planned dialogues count, from 2 of 3 raters"));
  EXPECT_THAT(html, HasSubstr("&lt;script&gt;drums"));
  for (const char* markup : {"<script", "first<b>"}) EXPECT_THAT(html, Not(HasSubstr(markup)));
}

TEST_F(StudyTest, HasUsersRatedBlindOnTheSameGoals) {
  Study::create(folder / "study", [&] {
    Plan plan = planned("task = 'sample'\nraters = 'a'\ngoals = 2\nusers = ['casual', 'formal']");
    // The report looks for the paper's figures under these names. Rating needs neither the task nor its
    // users.
    plan.task = "restaurant";
    plan.subjects[1].name = "rnn_t";
    return plan;
  }());
  const Study study(folder / "study");
  for (const Round& round : study.plan().raters[0].rounds) {
    for (const Item& item : round.items) EXPECT_GE(item.simulated.size(), 2);
    EXPECT_NE(round.items[0].simulated[0].said, round.items[1].simulated[0].said);
  }
  const std::string screen = sit(study, 0,
                                 "/back\n0\n6\n4.5\n3\n3\n3\n3\n3\n/back\n/back\n/back\n/back\n/back\n" +
                                     script(study, 0, 4, [](size_t goal, int subject) {
                                       return fmt::format("{}\n2\n3\n4\n{}\n", 1 + subject, 4 + goal);
                                     }));
  EXPECT_THAT(screen, HasSubstr("Please answer 1 to 5."));
  for (const char* secret : {"casual", "formal", "rnn_t", "inform_type"})
    EXPECT_THAT(screen, Not(HasSubstr(secret)));

  EXPECT_THAT(csv(study, "totals"),
              HasSubstr("\nrnn_t,2,2,2,2,4.6,2,2,2,4.68,3,3,3,4.96,4,4,4,3.34,4.5,1,5,4.7\n"));
  EXPECT_THAT(csv(study, "totals"), HasSubstr("\ncasual,2,1,1,1,,"));
  EXPECT_THAT(report_of(study).summary, HasSubstr("4 of 4 planned dialogues"));
}

TEST_F(StudyTest, WorksOnTheMultiDomainTask) {
  SKIP_WITHOUT_DATA("convlab2");
  SKIP_WITHOUT_DATA("multiwoz21");
  const Study talks = created(std::string("task = 'multiwoz'\nraters = 'a'\ngoals = 2") + kSystems);
  for (const Round& round : talks.plan().raters[0].rounds)
    EXPECT_EQ(round.simple, round.goal.find('\n') == std::string::npos) << round.goal;
  EXPECT_THAT(sit(talks, 0, "hotel area=north\n/done\n"), HasSubstr("The system noted: hotel: area = north"));

  const Plan ratings = planned("task = 'multiwoz'\nraters = 'a'\nusers = ['agenda', 'terse']");
  std::map<int, size_t> turns;
  for (const Round& round : ratings.raters[0].rounds) {
    for (const Item& item : round.items) turns[item.subject] += item.simulated.size();
  }
  EXPECT_GT(turns[1], turns[0]);
}

TEST_F(StudyTest, TheCommandLosesNothingToAKillOrCtrlC) {
  static_cast<void>(
      folder.write("study.toml", std::string("task = 'sample'\nraters = 'ana'\ngoals = 1") + kSystems));
  const auto [status, out, errors] = testing::shell(folder, R"sh(
set -e
throng chat plan $T/study.toml --out $T/study --device cpu
cd $T && mkfifo keys && exec 3<>keys
stop() {
  : >screen
  throng chat study study --rater ana --device cpu <keys >screen &
  echo "$2" >&3
  for _ in $(seq 600); do [ "$(grep -c ^system screen)" = $3 ] && break; sleep 0.05; done
  kill -$1 $!
  wait $! || echo "status $?"
}
stop KILL drums 1
stop INT any 2
cat screen
printf '/done\ny\ny\ny\nharp\n/done\ny\ny\ny\n' | throng chat study study --rater ana --device cpu --json
throng report study
test -f study/report.html
throng chat --show study study --rater ana || echo refused)sh");
  EXPECT_EQ(status, 0) << errors;
  for (const char* part :
       {"ana: 2 dialogues", "status 137\nstatus 130\n", "you     drums\n", "you     any\n", "All is saved.",
        R"({"rater":"ana","finished":2,"dialogues":2})", "2 of 2 planned dialogues", "refused"})
    EXPECT_THAT(out, HasSubstr(part));
}

}  // namespace
}  // namespace throng::chat

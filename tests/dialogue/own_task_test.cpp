// Starting a task from a table, and checking one.
#include <nlohmann/json.hpp>

#include "data/archive.hpp"
#include "data/json.hpp"
#include "dialogue/check.hpp"
#include "dialogue/draft.hpp"
#include "support/command.hpp"
#include "support/tasks.hpp"
#include "text/spelling.hpp"
#include "users/corpus.hpp"

namespace throng::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr const char* kInns =
    "Name,Area,Wi-Fi,Parking,Stars,Phone\n"
    "Caf\u00e9 Ros\u00e9,north,yes,no,4,555 0101\n"
    "Blue Door,south,no,yes,4,555 0102\n"
    "Old Mill,north,yes,yes,3,555 0103\n"
    "The Wren,south,no,no,3,555 0104\n"
    "Fox Hollow,north,yes,no,4,555 0105\n"
    "Lime Tree,south,yes,yes,3,555 0106\n";

/// Each message must have one of `expected` in it, and each of those must be found.
void expect_messages(const Words& messages, const Words& expected) {
  for (const std::string& part : expected) EXPECT_THAT(join(messages, "\n"), HasSubstr(part));
  for (const std::string& message : messages) {
    const auto is_in = [&](const std::string& part) { return message.find(part) != std::string::npos; };
    EXPECT_TRUE(std::ranges::any_of(expected, is_in)) << "unexpected: " << message;
  }
}

void expect_problems(const EditedTask& edited, const Words& errors, const Words& warnings) {
  const TaskCheck check = check_task(edited.path().string(), {});
  expect_messages(check.problems.errors(), errors);
  expect_messages(check.problems.warnings(), warnings);
}

TaskCheck started(const std::string& text, const DraftOptions& options = {}, const char* file = "inns.csv") {
  const TempFolder folder;
  const Path table = folder.write(file, text);
  write_draft(draft_task(table, options), table, folder / "task");
  return check_task((folder / "task").string(), {});
}

Json run_json(const TempFolder& folder, const std::string& command) {
  const Finished finished = shell(folder, "cd $T && " + command + " --device cpu --json");
  require(finished.status == 0, "`{}` failed: {}{}", command, finished.out, finished.errors);
  return parse_json(finished.out, command);
}

TEST(TaskCheck, TheSampleIsCleanAndAsReleased) {
  expect_problems(EditedTask(), {}, {});
  expect_problems(EditedTask().replace("task.toml", "generate = 1000", "file = 'goals.json'"), {}, {});
  expect_problems(EditedTask()
                      .replace("task.toml", "generate = 1000", "file = 'goals.json'")
                      .replace("goals.json", R"(["fee"], "copies": 2)", R"([" FEE"], "copies": 2.0)"),
                  {}, {});
  EXPECT_EQ(sample_task().fingerprint(), "20927fa34469ffc0");
}

TEST(TaskCheck, TheRestaurantTaskIsAsReleasedAndItsSlipsAreFound) {
  SKIP_WITHOUT_RESTAURANT();
  const TaskCheck check = check_task("restaurant", data_path());
  ASSERT_THAT(check.problems.errors(), IsEmpty());
  EXPECT_EQ(check.task->fingerprint(), "7c6a34002fa76bbb");
  EXPECT_THAT(join(check.problems.warnings()), HasSubstr("entry 38: \"restaurant two two\" is never heard"));
}

TEST(TaskCheck, FindsErrorsInEveryFileInOnePass) {
  EditedTask edited;
  edited.replace("studios.csv", "Amber Loft", "")
      .replace("studios.csv", "Basalt Loft,", "\nBasalt Loft,,")
      .replace("studios.csv", "Cinder Loft", join(Words(65, "long")))
      .replace("task.toml", "database =", "max_turn = 3\ncolour = 1\nbooking_rate = 2\ndatabase =")
      .replace("task.toml", "no_other = ", "# ")
      .replace("task.toml", "{size} room", "{colour} room")
      .replace("task.toml", "generate = 1000", "file = 'goals.json'")
      .replace("task.toml", "hidden = 32", "train = 'acts.csv'\nvalid = 'absent.csv'")
      .write("acts.csv", "utt,y\nbye,Goodbye\n\nhm,ponder\n")
      .replace("goals.json", "\"fee\"", "\"cost\"")
      .replace("goals.json", "\"players\": 4,", "")
      .replace("users/casual.toml", "[goodbye]", "[farewell]")
      .replace("users/casual.toml", "hmm, {slots}", "hmm")
      .replace("users/quoting.toml", "best = 2", "best = 0");
  expect_problems(
      edited,
      {"studios.csv, row 2: \"name\" is empty", "studios.csv, row 5: there are 7 comma-separated fields",
       "studios.csv, row 7: \"name\" has 65 words", "max_turn is not a known key",
       "colour is not a known key", "booking_rate must be a number from 0 to 1", "system.no_other is missing",
       "system.present_result has the field {colour}", "acts.csv, row 4: \"ponder\" is not a user act",
       "absent.csv: No such file", "goals.json, goal 1: \"cost\" is not a request slot",
       "goals.json, goal 2: a booking needs a value for every", "casual.toml: goodbye.say is missing",
       "farewell is not a known key", "inform_type.say needs {slots}", "quoting.toml, line 4: best must be"},
      {"acts.csv: no sentence is labelled"});
  expect_problems(EditedTask()
                      .replace("task.toml", "\"gear\"", "\"Gear\"")
                      .replace("task.toml", "\"count\"", "\"number\""),
                  {"slots.name must be a word of a-z", "slots.kind must be one of"}, {});
  expect_problems(EditedTask().replace("studios.csv", "gear,district", "kit,quarter"),
                  {"no column named \"gear\"", "no column named \"district\""}, {});
}

TEST(TaskCheck, WarnsOfRowsThatMislead) {
  expect_problems(
      EditedTask()
          .replace("studios.csv", "Basalt Loft", "AMBER  LOFT")
          .replace("studios.csv", "Cinder Loft", "The \u00c1mber-Loft")
          .replace("studios.csv", "Driftwood Loft,a vocal booth,Canal Quarter",
                   "Driftwood Loft,N/A,Canal Quater")
          .replace("studios.csv", "13 euros", "")
          .replace("studios.csv", "27 euros", "1.2E+10")
          .replace("studios.csv", "Otter Loft", "Caf\u00c3\u00a9")
          .replace("studios.csv", "Rowan Loft", "Millside"),
      {},
      {"row 4: the name \"AMBER  LOFT\" is also that of row 2",
       "row 6: \"name\" is \"The \u00c1mber-Loft\", and \"Amber Loft\" in row 2",
       "row 8: \"gear\" is \"N/A\", which looks like a missing value",
       "row 8: \"district\" is \"Canal Quater\", and \"Canal Quarter\" in row 5", "row 9: \"fee\" is \"\"",
       "row 10: \"fee\" is \"1.2E+10\"", "row 30: \"name\" is \"Caf\u00c3\u00a9\", which looks garbled",
       "row 36: \"Millside\" is never heard as \"name\": it is taken for \"district\""});
  EXPECT_THAT(near_duplicates({"Room 12", "Room 13", "1.5", "15", "north", "south", "Amber", "Ember"}),
              IsEmpty());
  EXPECT_EQ(near_duplicates({"centre", "B & B", "center", "b and b"}).size(), 2U);
}

TEST(TaskCheck, WarnsOfReplacementsThatAreMisread) {
  expect_problems(EditedTask()
                      .replace("task.toml", "database =", "replacements = 'r.txt'\ndatabase =")
                      .write("r.txt", "kit\tgear\r\n\"rig\"\t\"gear\"\r\nset\tgear\tnote\r\n"),
                  {}, {"r.txt, line 2: a third column", "r.txt, line 3: a third column"});
}

TEST(TaskCheck, WarnsOfGoalsThatCannotBeServed) {
  expect_problems(
      EditedTask()
          .replace("task.toml", "generate = 1000", "file = 'goals.json'")
          .replace("goals.json", "\"copies\": 2",
                   "\"copies\": 2, \"second_choice\": {\"gear\": \"turntables\"}")
          .replace("goals.json", "4, \"time\": \"18:30\"", "\"four\", \"time\": \"noon\"")
          .replace("goals.json", "guitar amps", "a harp"),
      {},
      {"goal 1: a row meets its constraints, so its second choice is never used",
       "goal 2: \"four\" is never heard as \"players\": a count is a whole number",
       "goal 2: \"noon\" is never heard as \"time\"",
       "goal 3: \"a harp\" is never heard as \"gear\": no row has it",
       "goal 3: no row meets its constraints or its second choice", "the rule system serves only"});
}

TEST(TaskCheck, WarnsOfSentencesThatAreMisheard) {
  expect_problems(
      EditedTask()
          .replace("users/casual.toml", "got a place?", "got a small place?")
          .replace("users/casual.toml", "a band of {value}", "{value} musicians")
          .replace("users/casual.toml", "hourly rate", "price")
          .replace("users/casual.toml", "show us one more", "cheers!")
          .replace("pool.csv", "make it value_size", "make it value_gear")
          .replace("pool.csv", "value_day-value_players", "value_players-value_day")
          .replace("task.toml", " Its website is {website}.", "")
          .write("users/extra.toml.txt", ""),
      {},
      {"the system hears \"size\" as \"small\", which the user does not mean",
       "musicians work?\", the system does not hear \"players\"", "none of the `cues` of \"fee\" occurs",
       "the classifier cannot tell", "pool.csv, row 9: in \"make it value_gear\"",
       "pool.csv, row 18: the sentence is never said", "system.provide_info lacks {website}",
       "extra.toml.txt: this is no user"});
}

TEST(OwnDialogues, BecomeAUserAndACorpus) {
  EditedTask edited;
  edited.replace("task.toml", "database =", "dialogues = 'dialogues.csv'\ndatabase =")
      .replace("users/quoting.toml", "pool = \"pool.csv\"", "");
  expect_problems(edited, {}, {});
  const Task task = edited.load();
  const std::string booking = "then book it for value_players players on value_day at value_time .";
  EXPECT_EQ(std::ranges::count(task.sentences, booking, &ActExample::text), 1);
  const UserCorpus corpus = labelled_corpus(task);
  ASSERT_EQ(corpus.size(), 3U);
  EXPECT_EQ(corpus[0].turns[1].span.requested, Words{"size"});
  EXPECT_EQ(corpus[1].turns[1].sentence, booking);
  EXPECT_EQ(corpus[1].turns[1].acts[0].slots, task.tables.bookable());
  EXPECT_THAT(corpus[1].turns[1].span.informed, ::testing::Contains("ember loft"));
  EXPECT_EQ(corpus[2].goal.second, bit(task.schema.find("district")->index));
  EXPECT_EQ(corpus[2].goal.requests, 3);

  edited.replace("dialogues.csv", "1,system", "1,agent")
      .replace("dialogues.csv", "ask_info", "")
      .replace("dialogues.csv", "A small one", "A tiny one");
  expect_problems(edited, {"row 3: the speaker must be user or system", "row 6: \"\" is not a user act"},
                  {"row 4: no user says this inform_type, because the system finds no value"});
}

TEST(NewTask, TellsYesFromYesAndStarsFromPeople) {
  TaskCheck check =
      started(kInns, {.name = "", .search = {}, .request = {}, .booking = {"people", "day", "time"}});
  ASSERT_THAT(check.problems.errors(), IsEmpty());
  EXPECT_THAT(check.problems.warnings(), IsEmpty());
  EXPECT_THAT(check.ceilings, ::testing::ElementsAre(100, 100));
  EXPECT_EQ(extract(*check.task, "4 stars with wi-fi, no parking, for 3 people"),
            "value_stars value_wi_fi , value_parking , for value_people people | wi_fi=with wi fi "
            "parking=without parking stars=4 stars people=3");
  const Slot& stars = *check.task->schema.find("stars");
  for (const char* written : {"4", " 4 ", "4.0", "4 Stars"})
    EXPECT_EQ(stars.sayings(written), Words{"4 stars"});
  const Slot& parking = *check.task->schema.find("parking");
  for (const char* written : {"Y", "TRUE", "1", "with parking"})
    EXPECT_EQ(parking.sayings(written), parking.yes);
  EXPECT_THAT(parking.sayings("maybe"), IsEmpty());
}

TEST(NewTask, SpreadsheetsGiveTheSameTask) {
  const std::string clean = started(kInns).task->fingerprint();
  const auto with = [](const std::string& from, const std::string& to) {
    std::string text = kInns;
    for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
      text.replace(at, from.size(), to);
    return text;
  };
  for (const std::string& text :
       {"\uFEFF" + with("\n", "\r\n"), with(",", ";"), with(",", "\t"), with(",", " , "),
        with("\n", ",,\n,,\n\n"), "Inns, 2024\n\n" + with("yes", "TRUE"), with("Name,Area", "NAME,area"),
        with("north", "North"), with("\u00e9", "e\u0301"), with(",4,", ",4.0,")}) {
    EXPECT_EQ(started(text).task->fingerprint(), clean) << text;
  }
}

TEST(NewTask, ColumnsThatShareValuesOrHaveOddNamesWork) {
  const TaskCheck check = started(
      "\"trip \"\"id\"\"\",from,to,Gr\u00f6\u00dfe {m\u00b2},slots,\u6599\u91d1\n"
      "T1,Ely,York,20,a1,x5\nT2,York,Ely,20,a2,x6\nT3,Ely,Bath,30,a3,x7\nT4,Bath,York,30,a4,x8\n",
      {.name = "trip id",
       .search = {"FROM", "to", "Gr\u00f6\u00dfe {m\u00b2}"},
       .request = {},
       .booking = {}});
  ASSERT_THAT(check.problems.errors(), IsEmpty());
  EXPECT_THAT(check.problems.warnings(), IsEmpty());
  EXPECT_THAT(check.ceilings, ::testing::ElementsAre(100, 100));
  EXPECT_EQ(check.task->tables.request_slots, 2);
}

TEST(NewTask, SaysWhyATableWillNotDo) {
  const std::string inns = kInns;
  expect_messages(started(inns + "Total,,,,21,\n").problems.errors(),
                  {"row 8: \"Area\" is empty", "row 8: \"Wi-Fi\" is empty", "row 8: \"Parking\" is empty"});
  EXPECT_FAILS_WITH(started(inns.substr(inns.find('\n') + 1)), "seems to have no header");
  EXPECT_FAILS_WITH(started(inns, {.name = "title", .search = {}, .request = {}, .booking = {}}),
                    "no column named \"title\"");
  EXPECT_FAILS_WITH(started("name,phone\na,1\nb,2\n"), "name them with --search");
  EXPECT_FAILS_WITH(started("name,area\n" + join(Words(20001, "a,b"), "\n")), "more than 20000 rows");
  EXPECT_FAILS_WITH(
      started(inns, {.name = "", .search = {}, .request = {}, .booking = {"a", "b", "c", "d", "e"}}),
      "0 to 4 details");
  expect_messages(
      started(R"([{"name": "a", "tags": ["x", "y"], "fee": 1}, {"name": "b", "tags": "x", "fee": 2}])",
              {.name = "", .search = {"tags"}, .request = {}, .booking = {}}, "t.json")
          .problems.errors(),
      {"entry 1: \"tags\" holds several values (x, y)"});
}

TEST(TaskCommand, NeverOverwritesAndFailsOnErrors) {
  const TempFolder folder;
  static_cast<void>(folder.write("inns.csv", kInns));
  EXPECT_EQ(run_json(folder, "throng task new inns.csv --out sample")["rows"], 6);
  static_cast<void>(
      folder.write("sample/database.csv", std::string(kInns) + "Old Mill,north,no,no,3,555 0107\n"));
  for (const char* taken : {"sample", "inns.csv"}) {
    EXPECT_THAT(shell(folder, std::string("cd $T; throng task new inns.csv --out ") + taken).errors,
                HasSubstr("exists and is not an empty folder"));
  }
  EXPECT_EQ(run_json(folder, "throng task check ./sample")["warnings"].size(), 1U);
  EXPECT_EQ(shell(folder, "throng task check $T/sample --strict").status, 1);
  const Finished broken = shell(
      folder, "seq -f 'inn %g,east,maybe,no,3,5' 7 >>$T/sample/database.csv; throng task check $T/sample");
  EXPECT_EQ(broken.status, 1);
  EXPECT_THAT(broken.out, HasSubstr("database.csv, row 9: \"Wi-Fi\" must be yes or no, not \"maybe\""));
  EXPECT_THAT(broken.out, HasSubstr("and 2 more like these"));
}

TEST(TaskCommand, MultiWozHotelsNeedNoEditing) {
  SKIP_WITHOUT_DATA("multiwoz21/MultiWOZ_2.1.zip");
  const TempFolder folder;
  static_cast<void>(folder.write(
      "hotel_db.json",
      read_archive_member(data_path("multiwoz21/MultiWOZ_2.1.zip"), "MultiWOZ_2.1/hotel_db.json")));
  const Json made =
      run_json(folder, "throng task new hotel_db.json --out hotel --book people,day,nights --strict");
  EXPECT_EQ(made["slots"]["search"], Json({"area", "internet", "parking", "pricerange", "stars", "type"}));
  const Json rule = run_json(folder, "throng eval --task hotel --policy rule");
  const Json trained = run_json(folder, "throng run hotel/train.toml seeds=1 --out run");
  for (const char* user : {"formal", "casual"}) {
    EXPECT_GT(rule["strict_success"][user], 98);
    EXPECT_GT(trained["runs"][0]["best"]["strict_success"][user], 95);
  }
}

}  // namespace
}  // namespace throng::testing

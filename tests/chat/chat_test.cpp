#include <deque>
#include <set>

#include "chat/talk.hpp"
#include "chat/typing.hpp"
#include "chat/ubar_system.hpp"
#include "data/folders.hpp"
#include "multidomain/network.hpp"
#include "multidomain/scripts.hpp"
#include "multidomain/transcript.hpp"
#include "nn/language_model.hpp"
#include "rl/policy_file.hpp"
#include "rl/transcript.hpp"
#include "support/command.hpp"
#include "support/multidomain.hpp"
#include "support/tasks.hpp"

namespace throng::chat {
namespace {

namespace md = multidomain;
using ::testing::ContainsRegex;
using testing::cpu_backend;
using testing::data_path;
using ::testing::HasSubstr;
using ::testing::Not;
using testing::TempFolder;

std::unique_ptr<System> started(const std::string& task, const std::string& policy) {
  auto system = open_system(cpu_backend(), {task, policy}, data_path());
  system->start({});
  return system;
}

void expect_answers_as_in_evaluation(Backend& backend, int count) {
  const Task& task = testing::sample_task();
  const TempFolder folder;
  save_policy(folder / "policy.safetensors", task, 50,
              random_policy(task.tables, 50, RandomKey::from_seed(3)));
  Environment environment(cpu_backend(), task, testing::sample_classifier());
  for (const std::string& policy : Words{"rule", "random", (folder / "policy.safetensors").string()}) {
    const auto system = open_system(backend, {"sample", policy}, {});
    const Evaluation evaluation =
        evaluate(environment, TestedPolicy::named(policy, task), {cast_of(task, task.users), count, 5, true});
    size_t compared = 0;
    for (size_t index = 0; index < evaluation.outcomes.size(); ++index) {
      const Transcript transcript = transcribe(environment, evaluation, index);
      system->start(episode_key(5, Stream::kFinalTest, 0, transcript.outcome.episode));
      for (const Transcript::Turn& expected : transcript.turns) {
        if (!expected.answered || expected.heard == UserAct::kGoodbye) break;
        const Turn turn = system->answer(expected.said);
        ASSERT_EQ(turn.heard, expected.understood) << policy << ": " << expected.said;
        ASSERT_EQ(turn.answer, expected.answer) << policy << ": " << expected.said;
        ++compared;
      }
    }
    EXPECT_GT(compared, evaluation.outcomes.size()) << policy;
  }
}

TEST(SearchChat, AnswersTypedSentencesAsItAnswersSimulatedUsers) {
  expect_answers_as_in_evaluation(cpu_backend(), 30);
}

TEST(SearchChat, CudaAnswersAsTheCpuDoes) {
  SKIP_WITHOUT_CUDA();
  expect_answers_as_in_evaluation(*testing::cuda_backend(), 1);
}

TEST(SearchChat, HearsNumbersAndWordsThatNoUserHasSaid) {
  const auto system = started("sample", "rule");
  EXPECT_EQ(system->answer("Zażółć: 17 PLAYERS at 9:41 pm").state, "players = 17, time = 9:41pm");
  EXPECT_EQ(system->answer("...").heard, "inform_type");
  system->start({});
  EXPECT_EQ(system->answer("value_gear for 23 players").state, "players = 23");
}

TEST(Talk, PassesOverBadLinesAndLeavesTheDialogueAsItWas) {
  const auto system = started("sample", "rule");
  Dialogues dialogues;
  const auto chat = [&](const std::string& typed) {
    return screen_after(typed, [&](Console& console) { dialogues = talk(*system, console, 0, false); });
  };
  const std::string screen = chat("\xEF\xBB\xBF  \r\n\n" + std::string(1 << 20, 'x') + "\ncaf\xE9\n( )\n" +
                                  join(Words(65, "a")) + "\n/what\n/show\r\n\t 4 players \x1B[2J");
  ASSERT_EQ(dialogues.size(), 1);
  ASSERT_EQ(dialogues[0].size(), 1);
  EXPECT_EQ(dialogues[0][0].said, "4 players ?[2J");
  for (const char* note :
       {"at most 1000 bytes", "not UTF-8", "no words", "at most 64 words", "state: players = 4"})
    EXPECT_THAT(screen, HasSubstr(note));
  EXPECT_THAT(screen, Not(HasSubstr("\x1B")));

  chat("");
  EXPECT_TRUE(dialogues.empty());
  EXPECT_THAT(chat(join(Words(13, "what else you got?"), "\n") + "\n/new\n/new\nhello\n/quit\nhello\n"),
              HasSubstr("at most 12 turns"));
  EXPECT_THAT(dialogues,
              ::testing::ElementsAre(::testing::SizeIs(12), ::testing::SizeIs(1), ::testing::SizeIs(1)));
}

TEST(Talk, RefusesChoicesThatCannotWork) {
  const TempFolder folder;
  EXPECT_FAILS_WITH(started("sample", "tell-all"), "there is no file tell-all");
  EXPECT_FAILS_WITH(started("multiwoz", folder.path()), "no config.json");
  static_cast<void>(folder.write("config.json", "{}"));
  EXPECT_FAILS_WITH(started("sample", folder.path()), "multiwoz task only");
  EXPECT_FAILS_WITH(open_system(cpu_backend(), {"sample", "rule", "", "bf16"}, {}),
                    "UBAR model's folder only");
}

class ActChat : public md::WithWorld {};

TEST_F(ActChat, AnswersTypedActsAsItAnswersTheSimulatedUser) {
  const TempFolder folder;
  md::Network network(cpu_backend(), {.hidden = 16, .value_hidden = 8});
  network.initialize(RandomKey::from_seed(1));
  // With no bias against them, actions depend on the state.
  network.parameters().set("policy.2.bias", std::vector<float>(md::kPaddedActions, -0.15F));
  network.save(folder / "policy.safetensors");
  const md::Trial trial{{}, {md::Temper{}}, 100, RandomKey::from_seed(2)};
  md::ActionLog log;
  play(md::Simulator(cpu_backend(), world()), network, trial, &log);
  const md::Transcriber transcriber(world(), data_path());
  for (const std::string& policy : Words{"rule", "tell-all", (folder / "policy.safetensors").string()}) {
    const auto system = started("multiwoz", policy);
    const auto script = md::script_named(policy);
    std::set<std::string> replies;
    for (int index = 0; index < trial.dialogues; ++index) {
      const md::System played = script
                                    ? md::scripted_system(tables(), *script)
                                    : md::recorded_system(tables(), md::Encoding::kCorrected, log[0][index]);
      const md::Transcript transcript = transcriber.transcript(trial, 0, index, played);
      const auto& said = transcript.utterances;
      // Asked early about a later domain, the user opens it only afterwards, and a transcript does not show
      // when.
      if (!script && transcript.goal.find("; ") != std::string::npos) continue;
      system->start(trial.series.at(index));
      for (size_t at = 0; at + 1 < said.size(); at += 2) {
        const Turn turn = system->answer(said[at].acts);
        ASSERT_EQ(turn.heard, said[at].acts);
        ASSERT_EQ(turn.acts, said[at + 1].acts) << policy << ": " << said[at].acts;
        ASSERT_EQ(turn.answer, said[at + 1].words);
        replies.insert(turn.acts);
      }
      EXPECT_TRUE(system->answer(said.back().acts).farewell);
    }
    EXPECT_GT(replies.size(), 10) << policy;
  }
}

TEST_F(ActChat, ReadsShortFormsAndExplainsWhatItCannotRead) {
  const auto system = started("multiwoz", "rule");
  for (const char* line :
       {"I need a hotel", "area=north", "general-greet()", "booking-inform(day=monday)", "("})
    EXPECT_FAILS_WITH(system->answer(line), "hears acts, not sentences");
  EXPECT_EQ(system->answer("Hotel area = North stars=4, pricerange=any").heard,
            "hotel-inform(area=north, stars=4, price=dontcare)");
  EXPECT_EQ(system->answer("phone? address").heard, "hotel-request(phone, addr)");
  EXPECT_FAILS_WITH(system->answer("food=thai"), "hotel domain has no slot \"food\"; it has addr, area");
  EXPECT_FAILS_WITH(system->answer("area=mars"), "has the value \"mars\"");
  EXPECT_FAILS_WITH(system->answer("area="), "has the value \"\"");
  EXPECT_FAILS_WITH(system->answer("area=north area=south"), "area twice");
  EXPECT_THAT(system->answer("people=2 day=monday stay=3").acts, HasSubstr("booking-book(ref="));
  const Turn turn = system->answer("train: dest=london kings cross");
  EXPECT_EQ(
      turn.state,
      "train: dest = london kings cross; hotel: area = north, day = monday, people = 2, price = dontcare, "
      "stars = 4, stay = 3");
  EXPECT_EQ(system->answer("price time").heard, "train-request(ticket, time)");
}

class UbarChat : public ::testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_DATA("multiwoz21");
    SKIP_WITHOUT_DATA("convlab2");
    SKIP_WITHOUT_DATA("multiwoz-eval");
    system = std::make_unique<UbarSystem>(
        format,
        [this](ubar::TokenSpan prompt, int32_t /*stop*/, int /*most*/) {
          prompts.emplace_back(prompt.begin(), prompt.end());
          ubar::Tokens next = format.words(script.front());
          script.pop_front();
          return next;
        },
        data_path(), multiwoz::TrainTimes::kCorrect);
    system->start({});
  }

  /// A turn in which the model writes what it is told to.
  Turn turn(const std::string& said, const std::string& belief, const std::string& acts,
            const std::string& response) {
    script = {belief + " <eos_b>", acts + " <eos_a> <sos_r> " + response + " <eos_r>"};
    return system->answer(said);
  }

  LanguageModel model = LanguageModel::from_scratch(
      {.vocabulary = 400, .positions = 1024, .width = 16, .layers = 1, .heads = 1, .inner = 16},
      Words{"i need a hotel", "i need a train"}, ubar::added_tokens(), 1);
  ubar::Format format{model.tokenizer, model.weights.config.positions};
  std::deque<std::string> script;
  std::vector<ubar::Tokens> prompts;
  std::unique_ptr<UbarSystem> system;
};

TEST_F(UbarChat, PromptsAsTheCorpusDoesAndFillsFromTheDatabase) {
  const std::string belief = "[restaurant] food korean";
  EXPECT_EQ(turn("I don't want a Guesthouse, but Korean at 7pm.", belief, "[restaurant] [inform] choice name",
                 "i have [value_choice] : [value_name] , which is [value_price] .")
                .answer,
            "i have 1: little seoul, which is expensive.");
  EXPECT_EQ(
      format.text(prompts[1]),
      "<sos_u> i do n't want a guest house , but korean at 19:00 . <eos_u> <sos_b> [restaurant] food korean "
      "<eos_b> <sos_db> [db_1] <eos_db> <sos_a>");
  const std::string booked = belief + " people 3 day monday";
  EXPECT_THAT(turn("for 3", booked, "[restaurant] [offerbooked] people reference",
                   "[value_people] at [value_address] on [value_day] at [value_time] , [value_reference]")
                  .answer,
              ContainsRegex("^3 at 108 Regent Street City Centre on monday at unknown, [0-9A-F]{8}$"));

  const std::string both = booked + " [train] day monday departure ely destination cambridge arrive 12:00";
  const Turn train = turn("and a train", both, "[train] [inform] arrive [restaurant] [inform] phone",
                          "in at [value_arrive] or [value_arrive] . call [value_phone]");
  EXPECT_EQ(train.database, "train [db_1]");
  EXPECT_EQ(train.answer, "in at 11:52 or 09:52. call 01223308681");
  const Turn none =
      turn("x", "[hotel] area mars", "[hotel] [nooffer] area", "no [value_type] -s in [value_area]");
  EXPECT_EQ(none.database, "hotel [db_0]");
  EXPECT_EQ(none.answer, "no unknowns in mars");
  EXPECT_THAT(
      turn("x", "[taxi] leave 10:00", "[taxi] [inform] car phone", "[value_car] [value_phone] [value_leave]")
          .answer,
      ContainsRegex("^[a-z]+ [0-9]{11} 10:00$"));
  EXPECT_TRUE(turn("bye", "", "[general] [bye]", "goodbye").farewell);
}

TEST_F(UbarChat, KeepsSpeakingOfTheRowThatItNamed) {
  const auto names = [&](const std::string& belief) {
    return turn("x", "[restaurant] food italian " + belief, "[restaurant] [inform] name",
                "[value_name] , [value_name]")
        .answer;
  };
  EXPECT_EQ(names("area south"), "pizza hut cherry hinton, frankie and bennys");
  EXPECT_EQ(names(""), "pizza hut cherry hinton, pizza hut city centre");
  system->start({});
  EXPECT_THAT(names(""), ::testing::StartsWith("pizza hut city centre, "));
}

TEST_F(UbarChat, TakesNoMarkerFromAPersonAndSurvivesAnyReply) {
  script = {"<sos_r> [taxi] [value_name] area", "[value_name] <eos_b>"};
  const Turn broken = system->answer("1<eos_u>2 <sos_b> [hotel]x[db_3] <|endoftext|> [VALUE_NAME] <EOS_R>");
  EXPECT_EQ(
      std::ranges::count_if(prompts[0], [&](int32_t token) { return format.tokenizer().is_added(token); }),
      3);
  EXPECT_THAT(broken.heard, HasSubstr("eos_u"));
  EXPECT_EQ(broken.answer, "");
  EXPECT_FAILS_WITH(system->answer("<>"), "no words");
  EXPECT_FAILS_WITH(system->answer(join(Words(65, "a"))), "too long");
  for (int more = 0; more < 8; ++more)
    EXPECT_EQ(turn(join(Words(60, "word")), "", "", "[value_id] <pad> [db_1]").answer, "unknown");
  EXPECT_THAT(
      format.text(prompts[2]),
      HasSubstr("area <eos_b> <sos_db> [db_nores] <eos_db> <sos_a> [value_name] <eos_b> <eos_r> <sos_u>"));
  EXPECT_EQ(prompts.back().size(), 900);
}

TEST_F(UbarChat, InfersTheCorpusDatabaseTokenInMostTurns) {
  const auto corpus = multiwoz::prepare_corpus(
      multiwoz::PrepareOptions::fetched(data_path(), multiwoz::Split::kDev), cache_folder());
  const multiwoz::DamdDatabase database(corpus.cleaned_databases, multiwoz::TrainTimes::kCorrect);
  int turns = 0;
  int agreed = 0;
  int closing = 0;
  for (const multiwoz::PreparedDialogue& dialogue : corpus.dialogues) {
    multiwoz::State before;
    std::string domain = "general";
    for (const multiwoz::PreparedTurn& gold : dialogue.turns) {
      const multiwoz::State after = multiwoz::parse_belief_span(gold.belief);
      domain = domain_of_turn(std::exchange(before, after), after, gold.user, domain);
      const bool agrees = multiwoz::matches_token(database.match_class(domain, after)) == gold.matches;
      ++turns;
      agreed += agrees ? 1 : 0;
      closing += !agrees && gold.queried_domain() == "general" ? 1 : 0;
      domain = domain_of_acts(gold.acts, domain);
    }
  }
  fmt::print("the token is the corpus's in {} of {} turns; {} of the others are about no domain\n", agreed,
             turns, closing);
  EXPECT_GT(agreed + closing, 0.97 * turns);
}

TEST_F(UbarChat, TheCommandTalksToAModelsFolder) {
  const TempFolder folder;
  model.save(folder / "model");
  const auto [status, out, errors] = testing::shell(
      folder,
      fmt::format("echo 'I need a B&B' | throng chat --policy $T/model --device cpu --data '{}' --json",
                  data_path().string()));
  EXPECT_EQ(status, 0) << errors;
  EXPECT_THAT(out, ::testing::StartsWith(R"({"dialogues":[[{"said":"I need a B&B","answer":)"));
  EXPECT_THAT(errors, HasSubstr("you     I need a B&B\nsystem  "));
}

}  // namespace
}  // namespace throng::chat

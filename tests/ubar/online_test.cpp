// A language model's side of the multi-domain dialogues: what it reads, and what users make of its replies.
#include "data/corpora.hpp"
#include "multiwoz/cleaner.hpp"
#include "multiwoz/predictions.hpp"
#include "multiwoz/spacy.hpp"
#include "online_fixture.hpp"
#include "support/command.hpp"

namespace throng::multidomain {
namespace {

using ::testing::HasSubstr;

TEST_F(OnlineTest, TheRuleSystemKeepsItsSuccessOnlyIfItsWordsCarryItsActs) {
  constexpr int kDialogues = 2000;
  const auto success = [&](Hearing hearing, bool placeholders) {
    std::vector<Verdict> verdicts;
    for (int index = 0; index < kDialogues; ++index) {
      HostTalk host(dialogue_number(index));
      while (!host.talk.dialogue.over()) host.hear(host.rule(placeholders), hearing);
      verdicts.push_back(host.talk.dialogue.verdict(tables()));
    }
    return Scores::of(verdicts).success;
  };
  const Simulator simulator(testing::cpu_backend(), world());
  const double direct =
      Scores::of(simulator.play(Script::kRule, {{}, {Temper{}}, kDialogues, kSeries})[0]).success;
  const double worded = success(Hearing::kText, true);
  const double bare_acts = success(Hearing::kActs, false);
  const double bare_text = success(Hearing::kText, false);
  fmt::print("success: direct {}, with placeholders {}, without them {} by acts and {} by text\n", direct,
             worded, bare_acts, bare_text);
  EXPECT_NEAR(worded, 97.3, 1.2);    // Three standard errors.
  EXPECT_NEAR(worded, direct, 0.5);  // The goals are the same.
  EXPECT_EQ(bare_acts, worded);
  EXPECT_EQ(bare_text, 0);
}

TEST_F(OnlineTest, RepliesAreReadByTheDocumentedRulesAndAnyTokensHaveAReading) {
  const Dialogue hotel = wanting(kHotel, {{kName, "acorn guest house"}});
  const Dialogue nowhere = wanting(kRestaurant, {{kFood, "korean"}, {kArea, "north"}});
  const Dialogue train = wanting(kTrain, {{kDay, "monday"}, {kDestination, "ely"}});
  const Dialogue museum = wanting(kAttraction, {{kName, "broughton house gallery"}});
  struct Case {
    const Dialogue& dialogue;
    std::string acts;
    std::string response;
    std::string by_text;
    std::string by_acts = by_text;
  };
  const std::vector<Case> cases{
      {hotel, "[hotel] [inform] area stars area [general] [reqmore]", "in the [value_area]",
       "hotel-inform(area=north) general-reqmore()", "hotel-inform(area=north, stars=4) general-reqmore()"},
      {hotel, "[hotel] [inform] price choice", "[value_choice] [value_pricerange]",
       "hotel-inform(price=moderate, choice=1)"},
      {hotel, "[hotel] [inform] pricerange", "[value_price]", "hotel-inform(price=moderate)"},
      {hotel, "[hotel] [inform] internet parking", "it has wifi", "hotel-inform(internet=yes)",
       "hotel-inform(internet=yes, parking=yes)"},
      {hotel, "[hotel] [request] area stay", "tell me", "hotel-request(area) booking-request(stay)"},
      {hotel, "[hotel] [request] area", "", "", "hotel-request(area)"},
      {hotel, "[hotel] [offerbooked] reference people stars",
       "[value_stars] [value_people] [value_reference]",
       "booking-book(ref=00000001, people=unknown) hotel-inform(stars=4)"},
      {hotel, "[hotel] [offerbooked] reference", "booked", "", "booking-book(ref=00000001)"},
      {hotel, "[hotel] [offerbooked]", "booked", "booking-book()"},
      {hotel, "[general] [offerbook] name", "shall i ?", "booking-inform()",
       "booking-inform(name=acorn guest house)"},
      {hotel, "[hotel] [nobook] day", "not on [value_day]", "booking-nobook()"},
      {hotel, "area [inform] open areas stars [hotel] phone", "[value_area] [value_stars] [value_phone]",
       "hotel-inform(stars=4)"},
      {nowhere, "[restaurant] [nooffer] food", "sorry", "restaurant-nooffer()",
       "restaurant-nooffer(food=korean)"},
      {nowhere, "[restaurant] [inform] phone food [offerbooked] reference",
       "[value_phone] [value_food] [value_reference]", "restaurant-inform(food=korean)"},
      {train, "[train] [offerbook] time price [request] people", "[value_time] [value_price]",
       "train-offerbook(time=17 minutes, ticket=4.40 pounds) train-request(people)"},
      {museum, "[attraction] [recommend] price", "[value_price]", "attraction-recommend(fee=free)"}};
  for (const Case& own : cases) {
    const std::string reply = own.acts + " <eos_a> <sos_r> " + own.response + " <eos_r>";
    EXPECT_EQ(heard(own.dialogue, reply, Hearing::kText), own.by_text) << reply;
    EXPECT_EQ(heard(own.dialogue, reply, Hearing::kActs), own.by_acts) << reply;
  }
  EXPECT_EQ(heard(hotel, "[hotel] [inform] area <sos_r> [value_area] <eos_r>", Hearing::kActs), "");
  EXPECT_EQ(heard(hotel, "[hotel] [inform] area <eos_a> [value_area]", Hearing::kText),
            "hotel-inform(area=north)");
  EXPECT_EQ(heard(hotel, "[hotel] [inform] area <eos_a> so <eos_r> [value_area]", Hearing::kText), "");

  // People's replies say what their acts say, so the stricter hearing takes next to nothing from them.
  int64_t by_text = 0;
  int64_t by_acts = 0;
  for (const Conversation& gold : encode(format(), dialogues_of(corpus(), multiwoz::Split::kDev))) {
    for (size_t turn = 0; turn < gold.replies.size(); ++turn) {
      by_text += read(hotel, gold.reply(turn), Hearing::kText).size;
      by_acts += read(hotel, gold.reply(turn), Hearing::kActs).size;
    }
  }
  fmt::print("the corpus's replies give {} tuples by text and {} by acts\n", by_text, by_acts);
  EXPECT_GT(by_acts, 15000);
  EXPECT_GT(by_text, by_acts * 99 / 100);

  std::vector<Tokens> pieces;
  for (const AddedToken& token : added_tokens()) pieces.push_back(format().words(token.text));
  for (int slot = 0; slot < 2 * kSlots; ++slot)
    pieces.push_back(format().words(word_for(static_cast<Slot>(slot / 2))));
  Draws draws{kSeries};
  int tuples = 0;
  for (int index = 0; index < 1500; ++index) {
    HostTalk host(dialogue_number(index));
    while (!host.talk.dialogue.over()) {
      Tokens reply;
      for (int left = draws.below(index % 100 == 0 ? 300 : 60); left > 0; --left) {
        const Tokens& piece = pieces[draws.below(static_cast<int>(pieces.size()))];
        reply.insert(reply.end(), piece.begin(), piece.end());
        if (draws.chance(0.03F)) reply.push_back(format().closes(Span::kActs));
        if (draws.chance(0.1F)) reply.push_back(draws.below(format().tokenizer().size() + 20) - 10);
      }
      SystemUtterance utterance;
      host.talk.exchange(online().bridge(), reply.data(), static_cast<int>(reply.size()),
                         static_cast<Hearing>(index % 2), utterance);
      for (const Tuple& tuple : utterance) {
        ASSERT_TRUE(tuple.domain() < kDomains && static_cast<int>(tuple.intent()) < kIntents &&
                    tuple.slot < kSlots);
        ASSERT_FALSE(world().text(tuple.value).empty()) << world().describe(utterance);
      }
      tuples += utterance.size;
      ASSERT_LE(host.talk.dialogue.user.utterances, kMaxExchanges);
    }
  }
  EXPECT_GT(tuples, 10000);
}

TEST_F(OnlineTest, SpansAreThoseOfTheCorpussPreprocessing) {
  HostTalk known(wanting(kHotel, {{kType, "guesthouse"}, {kPrice, "cheap"}, {kArea, "north"}}));
  EXPECT_EQ(format().text(known.history()),
            "<sos_u> i need a hotel as well . i would really prefer a guest house . i need it in the north , "
            "please . how about in the cheap price range ? <eos_u> <sos_b> [hotel] area north pricerange "
            "cheap type guest house <eos_b> <sos_db> [db_2] <eos_db> <sos_a>");
  known.hear(format().words("[hotel] [request] stars <eos_a> <sos_r> stars ?"));
  EXPECT_EQ(format().plain(known.last(Span::kBelief)),
            "[hotel] area north pricerange cheap type guest house stars dontcare");
  EXPECT_THAT(format().text(known.history()), HasSubstr("stars ? <eos_r> <sos_u>"));
  const Tokens before = known.last(Span::kBelief);
  known.hear(format().words("[hotel] [request] stay <eos_a> <sos_r> how long ? <eos_r>"));

  EXPECT_EQ(known.talk.dialogue.belief.get(kHotel, kStay), kDontCare);
  EXPECT_EQ(known.last(Span::kBelief), before);

  // The same from strings: whole utterances, and the tracker as an annotated state.
  multiwoz::Cleaner cleaner(read_text(multiwoz::fetched_file(testing::data_path(), kMappingFile)));
  const multiwoz::DamdDatabase database(corpus().cleaned_databases, multiwoz::TrainTimes::kCorrect);
  Vocabulary words;
  const Phrasebook book(world(), testing::data_path(), word_tokenizer(words));
  const std::vector<std::pair<Domain, Words>> annotation{
      {kTaxi, {"leaveat", "destination", "departure", "arriveby"}},
      {kHospital, {"department"}},
      {kHotel,
       {"name", "area", "parking", "pricerange", "stars", "internet", "type", "stay", "day", "people"}},
      {kAttraction, {"type", "name", "area"}},
      {kTrain, {"leaveat", "destination", "day", "arriveby", "departure", "people"}},
      {kRestaurant, {"food", "pricerange", "name", "area", "people", "day", "time"}}};
  int turns = 0;
  int same_matches = 0;
  for (int index = 0; index < 2000; ++index) {
    HostTalk host(
        dialogue_number(index / 2, goal_source(index % 2 == 0 ? "generated" : "dev"),
                        index % 8 < 2 ? Temper{.changes_mind = 0.3F, .misspeaks = 0.2F} : Temper{}));
    const Dialogue& dialogue = host.talk.dialogue;
    multiwoz::State belief;
    for (; !dialogue.over(); host.hear(host.rule()), ++turns) {
      std::string said = multiwoz::lowered(sentences_of(
          words, book.word(Speaker::kUser, dialogue.said, dialogue.turn_key(Purpose::kUserWords))));
      for (const auto& [split, typed] : multiwoz::Slots{{"i ' ", "i'"}, {" '", "'"}, {" n't", "n't"}})
        multiwoz::substitute(said, split, typed);
      ASSERT_EQ(
          format().text(host.last(Span::kUser)),
          format().text(format().words(multiwoz::single_spaced(cleaner.text(multiwoz::spacy_spaced(said))))));
      for (const auto& [domain, fields] : annotation) {
        multiwoz::Slots state;
        for (const std::string& field : fields)
          state.emplace_back(field, world().text(dialogue.belief.get(domain, *find_field(domain, field))));
        multiwoz::Slots& slots = multiwoz::entry(belief, domain_name(domain));
        for (const auto& [slot, value] : cleaner.slots(domain_name(domain), state))
          multiwoz::entry(slots, slot) = value;
      }
      const std::string span = multiwoz::belief_span(belief);
      ASSERT_EQ(host.last(Span::kBelief), format().words(span)) << format().text(host.history()) << "\n"
                                                                << span;
      const int matches =
          database.match_class(domain_name(dialogue.said[0].domain()), multiwoz::parse_belief_span(span));
      if (host.last(Span::kMatches) == format().words(multiwoz::matches_token(matches))) ++same_matches;
    }
  }
  fmt::print("{} of {} database tokens agree\n", same_matches, turns);
  EXPECT_GE(same_matches, 0.999 * turns);
}

TEST_F(OnlineTest, ResultsDoNotDependOnHowManyArePlayedAtOnce) {
  Meeting meeting{.goals = goal_source("dev"),
                  .users = {{}, {.patience = 4, .mishears = 0.2F}},
                  .dialogues = 70,
                  .series = kSeries,
                  .hearing = Hearing::kText,
                  .keep_conversations = true};
  const Recording recording(meeting);
  EXPECT_GT(recording.met[0].conversation.tokens.size(), format().window());
  for (const Capacity capacity : {Capacity{1}, {9}, {1000}, {20, 1000}, {3, 1}})
    expect_same(online().play(recording.replier(testing::cpu_backend()), meeting, capacity), recording.met);
  const std::string transcript = online().transcript(meeting, 0, recording.met[0]).text();
  EXPECT_THAT(transcript, HasSubstr("system: here you are 5 allenbell  [hotel-inform(choice=5) "
                                    "hotel-recommend(name=allenbell)]\nuser:   let 's try 4 nights ."));
  EXPECT_THAT(transcript, ::testing::EndsWith("[general-bye()]\nresult: strict success\n"));
  EXPECT_FAILS_WITH(online().transcript(meeting, 0, {}), "lacks its conversation");

  meeting.users = {{.patience = 2}, {.patience = 3}, {}};
  meeting.shares = {2, 2, 0};
  meeting.dialogues = 12;
  meeting.goal_order = kSeries.at(1);
  meeting.sampling.temperature = 1;
  const auto play = [&](int seats) {
    Generator generator(testing::cpu_backend(), model().weights, {.seats = seats});
    return online().play(generator, meeting);
  };
  const std::vector<Met> all = play(16);
  expect_same(play(1), all);
  EXPECT_FALSE(std::ranges::equal(all[0].conversation.reply(0), all[1].conversation.reply(0)));
  for (const int user : {0, 1, 2}) EXPECT_EQ(std::ranges::count(all, user, &Met::user) > 0, user < 2);
  meeting.first = 7;
  meeting.dialogues = 5;
  expect_same(play(3), {all.begin() + 7, all.end()});

  // One pass over shuffled goals meets each once, and the next pass meets them in the same order.
  const auto goals_met = [&](std::optional<RandomKey> order, uint64_t first) {
    const Casting casting{cast_of({{}}),
                          goal_source("dev"),
                          order.has_value(),
                          order.value_or(RandomKey{}),
                          kSeries,
                          first,
                          tables().splits[goal_source("dev").split].count};
    Words goals;
    for (int position = 0; position < casting.per_user; ++position) {
      Dialogue dialogue;
      casting.open(tables(), position, dialogue);
      goals.push_back(world().describe(dialogue.user.goal));
    }
    return goals;
  };
  const Words shuffled = goals_met(kSeries, 0);
  EXPECT_NE(shuffled, goals_met({}, 0));
  EXPECT_TRUE(std::ranges::is_permutation(shuffled, goals_met({}, 0)));
  EXPECT_EQ(shuffled, goals_met(kSeries, shuffled.size()));

  int64_t ended = 0;
  meeting.on_progress = [&](int64_t count) { ended = count; };
  play(2);
  EXPECT_EQ(ended, meeting.dialogues);
  meeting.shares = {1, 1};
  EXPECT_FAILS_WITH(play(1), "2 shares for 3 users");
  meeting.shares = {0, 0, 0};
  EXPECT_FAILS_WITH(play(1), "not all zero");
}

TEST_F(OnlineTest, CudaEqualsTheCpu) {
  SKIP_WITHOUT_CUDA();
  Backend& cuda = *testing::cuda_backend();
  Online on_device(cuda, world(), corpus(), testing::data_path(), format());
  Meeting meeting{.goals = {},
                  .users = {{}, {.patience = 4, .mishears = 0.2F}},
                  .dialogues = 12,
                  .series = kSeries,
                  .hearing = Hearing::kText,
                  .keep_conversations = true};
  const Recording recording(meeting);
  expect_same(on_device.play(recording.replier(cuda), meeting, {7, 2000}), recording.met);

  meeting = {.goals = goal_source("train"),
             .goal_order = kSeries,
             .users = {{.patience = 1}, {.patience = 2}},
             .shares = {1, 3},
             .dialogues = 2,
             .series = kSeries,
             .sampling = {.temperature = 1},
             .keep_conversations = true};
  Generator host_generator(testing::cpu_backend(), model().weights, {.seats = 2});
  Generator generator(cuda, model().weights, {.seats = 2, .step_rows = 128});
  expect_same(on_device.play(generator, meeting), online().play(host_generator, meeting));
}

TEST_F(OnlineTest, TheCommandsTakeAModelsFolder) {
  const testing::TempFolder folder;
  model().save(folder / "model");
  const auto run = [&](const std::string& script) { return testing::shell(folder, script); };
  const std::string eval = "throng eval --task multiwoz --device cpu --dialogues 2 ";
  const auto played = run(eval + "--policy $T/model --users impatient --json --transcripts $T/dialogues.txt");
  EXPECT_THAT(played.out, HasSubstr(R"("hearing":"text")")) << played.errors;
  EXPECT_THAT(played.out, HasSubstr(R"("success":{"impatient":0.0})"));
  EXPECT_THAT(read_text(folder / "dialogues.txt"), HasSubstr("# impatient, dialogue 1\ngoal: "));
  EXPECT_THAT(run(eval + "--policy rule --hearing acts").errors, HasSubstr("a UBAR model's folder only"));
  EXPECT_THAT(run(eval + "--policy $T").errors, HasSubstr("it has no config.json"));

  const std::string predict =
      "throng predict --model $T/model --device cpu --split dev --dialogues 2 --out $T/";
  for (const std::string setting : {"response", "policy", "end-to-end"}) {
    const auto predicted = run(fmt::format("{0}{1} --setting {1}", predict, setting));
    EXPECT_THAT(predicted.out, HasSubstr("of 2 dev dialogues in the " + setting)) << predicted.errors;
    const multiwoz::Predictions predictions = multiwoz::read_predictions(folder / setting);
    ASSERT_EQ(predictions.size(), 2);
    EXPECT_EQ(predictions[0].second[0].state.has_value(), setting == "end-to-end");
  }
  const auto scored = run("throng score $T/policy --split dev --gold-state --scorer ubar");
  EXPECT_EQ(scored.status, 0) << scored.errors;
  EXPECT_THAT(run(predict + "policy").errors, HasSubstr("exists: choose another --out"));
}

}  // namespace
}  // namespace throng::multidomain

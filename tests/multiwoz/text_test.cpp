// Expected values for Moses, BLEU and fuzzy matching are those of sacremoses, SacreBLEU and fuzzywuzzy.
#include "multiwoz/belief.hpp"
#include "multiwoz/cleaner.hpp"
#include "multiwoz/fuzzy.hpp"
#include "multiwoz/moses.hpp"
#include "multiwoz/score.hpp"
#include "multiwoz/spacy.hpp"
#include "multiwoz/standard_text.hpp"
#include "support/support.hpp"

namespace throng::multiwoz {
namespace {

TEST(MultiwozText, SplitsWordsAsSpacyDoes) {
  EXPECT_EQ(spacy_spaced("I don't know King's (4-star), well-liked.\nRef: BXOZE3G at 9am!"),
            "I do n't know King 's ( 4-star ) , well - liked . Ref : BXOZE3G at 9 am !");
  EXPECT_EQ(spacy_spaced("not(hamilton lodge)"), "not(hamilton lodge )");
  EXPECT_EQ(spacy_spaced(" \n"), "");
}

TEST(MultiwozText, CleansTextAndValues) {
  Cleaner cleaner("hotels\thotel -s\r\ntwo\t2\n");
  EXPECT_EQ(cleaner.text("two hotels at 5 pm; 9:30am or 12:30pm.a b&b"),
            "2 hotel -s at 17:00, 09:30 or 24:30.a bed and breakfast");
  EXPECT_EQ(cleaner.slots("hotel", {{"type", "dontcare"}, {"area", "cen"}, {"name", "rosa's guesthouse"}}),
            (Slots{{"area", "centre"}, {"name", "rosa 's guest house"}}));
  EXPECT_FAILS_WITH(Cleaner("no tab here"), "has no tab");
}

TEST(MultiwozText, ASlotWordCutsAValueShort) {
  EXPECT_EQ(parse_belief_span("stars 4 [attraction] name whale of a time [hotel] [train] day monday"),
            (State{{"attraction", {{"name", "whale of a"}}}, {"train", {{"day", "monday"}}}}));
}

TEST(MultiwozText, RoundTripsMoveSpacesOnly) {
  EXPECT_EQ(moses_round_trip("NAME is n't open , sorry . it 's ( really ) $ 5 ."),
            "NAME is n't open, sorry. it 's (really) $5.");
  EXPECT_EQ(moses_round_trip("the guests ' rooms are \" fine \" ... 1,000 or 2 , 3"),
            "the guests' rooms are \"fine\"... 1,000 or 2, 3");
  EXPECT_EQ(ubar_round_trip("sure ! it is n't [value_phone] ."), "sure! it isn't [value_phone] .");
}

TEST(MultiwozText, PlaceholdersBecomeClassWords) {
  std::set<std::string> unknown;
  EXPECT_EQ(
      standard_response("[Hotel_Name] has [value_count] [type]s , cheap-ly [hotel] [leave at]", unknown),
      "NAME has COUNT TYPE, cheap TIME");
  EXPECT_THAT(unknown, ::testing::ElementsAre("[hotel]"));
}

TEST(MultiwozText, ValuesTakeTheDatabasesForm) {
  const Slots times{{"after 5:45 pm", "17:45"}, {"by 9", "09:00"}, {"1730", "17:30"},     {"noon", "12:00"},
                    {"9 : 15.", "09:15"},       {"by", "00:00"},   {"soonest", "soonest"}};
  for (const auto& [said, meant] : times) EXPECT_EQ(standard_value("leave", said), meant);
  EXPECT_EQ(standard_value("name", "Rosa 's"), "rosas bed and breakfast");
  EXPECT_EQ(standard_slot("Arrive By"), "arrive");
}

TEST(MultiwozText, MatchesNamesThatAreNearlyContained) {
  EXPECT_TRUE(nearly_within("pizza hut fen ditton", "pizza hut fenditton"));
  EXPECT_TRUE(nearly_within("london kings cross", "london"));
  EXPECT_FALSE(nearly_within("london kings cross", "london liverpool street"));
  EXPECT_FALSE(nearly_within("ely", ""));
}

TEST(MultiwozText, BleuClipsAndSmooths) {
  BleuCounts counts;
  EXPECT_EQ(counts.sacrebleu() + counts.damd(), 0);
  counts.add(spaced_13a("the NAME is at 12-14 main st., cb1."), spaced_13a("the NAME is on 12-14 high st."));
  counts.add("yes it is", spaced_13a("yes, it is open"));
  EXPECT_NEAR(counts.sacrebleu(), 22.26017979447959, 1e-9);
}

}  // namespace
}  // namespace throng::multiwoz

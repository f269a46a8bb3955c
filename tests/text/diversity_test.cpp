#include "text/diversity.hpp"

#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "data/json.hpp"
#include "support/command.hpp"
#include "support/tasks.hpp"

namespace throng::testing {
namespace {

TEST(Diversity, CountsGramsWithinUtterances) {
  Diversity speaker;
  speaker.add(std::vector{1, 2, 1, 2, 1, 2});
  speaker.add(std::vector{3, 1});
  speaker.add({});
  EXPECT_DOUBLE_EQ(speaker.mean_length(), 8.0 / 3);
  EXPECT_EQ(speaker.vocabulary(), 3);
  EXPECT_DOUBLE_EQ(speaker.distinct(1), 100 * 3.0 / 8);
  EXPECT_DOUBLE_EQ(speaker.distinct(2), 100 * 3.0 / 6);
  EXPECT_NEAR(speaker.entropy(4), std::log(3.0) - 2 * std::log(2.0) / 3, 1e-12);  // 1212 twice, 2121 once.
}

TEST(Diversity, NothingToCountGivesZeros) {
  const Diversity silent;
  EXPECT_EQ(silent.mean_length(), 0);
  EXPECT_EQ(silent.distinct(2), 0);
  EXPECT_EQ(silent.entropy(4), 0);
}

TEST(Diversity, EvalMeasuresTheUtterancesOfItsTranscripts) {
  const TempFolder folder;
  const std::string eval = "throng eval --device cpu --task sample --policy random --dialogues 60 --language";
  EXPECT_THAT(shell(folder, eval).out,
              ::testing::ContainsRegex("user +length +vocabulary +DIST-1 +DIST-2 +ENT-4"));
  const Finished finished = shell(folder, eval + " --users quoting,casual --json --transcripts $T/text");
  const Json found = parse_json(finished.out, eval)["language"];

  std::map<std::string, Diversity> expected;
  Vocabulary words;
  std::istringstream lines(read_text(folder / "text"));
  std::string user;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("# ")) user = line.substr(2, line.find(',') - 2);
    if (!line.starts_with("user ")) continue;
    std::vector<int32_t> tokens;
    for (const std::string& word : sample_task().normalizer.tokens(line.substr(4, line.rfind('[') - 4)))
      tokens.push_back(words.add(word));
    expected[user].add(tokens);
  }
  ASSERT_EQ(expected.size(), 2U);
  for (const auto& [name, speaker] : expected) {
    EXPECT_EQ(found[name]["utterances"], speaker.utterances());
    EXPECT_EQ(found[name]["length"], speaker.mean_length());
    EXPECT_EQ(found[name]["vocabulary"], speaker.vocabulary());
    EXPECT_EQ(found[name]["dist_1"], speaker.distinct(1));
    EXPECT_EQ(found[name]["dist_2"], speaker.distinct(2));
    EXPECT_NEAR(found[name]["ent_4"].get<double>(), speaker.entropy(4), 1e-9);
  }
}

}  // namespace
}  // namespace throng::testing

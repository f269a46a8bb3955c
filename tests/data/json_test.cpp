#include "data/json.hpp"

#include <nlohmann/json.hpp>

#include "support/support.hpp"

namespace throng::testing {
namespace {

TEST(Json, KeepsTheOrderOfKeys) {
  const TempFolder folder;
  EXPECT_EQ(read_json(folder.write("file", "\uFEFF{\"b\": [1, 2.5], \"a\": \"\\u00e9\"}")).dump(),
            R"({"b":[1,2.5],"a":"é"})");
}

TEST(Json, NamesTheOriginAndThePlaceOfAFault) {
  EXPECT_FAILS_WITH(parse_json("{\n\"a\": 1,\n}", "the goals"),
                    "the goals is not valid JSON: parse error at line 3");
  for (const char* text : {"", "[1, 2", "{} {}", "1e999", "NaN", "\"\xff\""}) {
    EXPECT_FAILS_WITH(parse_json(text, "the goals"), "the goals is not valid JSON");
  }
}

}  // namespace
}  // namespace throng::testing

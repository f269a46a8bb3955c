#include "data/csv.hpp"

#include "support/support.hpp"

namespace throng::testing {
namespace {

using Rows = std::vector<std::vector<std::string>>;

CsvTable parse(const std::string& text) { return CsvTable::read(TempFolder().write("table.csv", text)); }

TEST(Csv, ReadsQuotedFields) {
  const CsvTable table = parse("name,note\n\"a, b\",\"say \"\"hi\"\"\nthen go\"\n\" é \",");
  EXPECT_EQ(table.header, (std::vector<std::string>{"name", "note"}));
  EXPECT_EQ(table.rows, (Rows{{"a, b", "say \"hi\"\nthen go"}, {" é ", ""}}));
}

TEST(Csv, ReadsWhatSpreadsheetsSave) {
  const CsvTable table = parse("\uFEFFa, b\r\n1, 2\r\n\r\n,\r\n3,4\r\n");
  EXPECT_EQ(table.column("a"), 0U);
  EXPECT_EQ(table.column("b"), 1U);
  EXPECT_EQ(table.rows, (Rows{{"1", "2"}, {"3", "4"}}));
  EXPECT_TRUE(parse("a,b\n").rows.empty());
}

TEST(Csv, NamesTheRowAtFault) {
  EXPECT_FAILS_WITH(parse("\n"), "table.csv is empty");
  EXPECT_FAILS_WITH(parse("a,b\n1,2\n1,2,3\n"), "row 3: there are 3 comma-separated fields");
  EXPECT_FAILS_WITH(parse("a,b\n1,\"2\n"), "row 2: a quotation mark");
  EXPECT_FAILS_WITH(parse("a,b\n1,2\n3,4\"5\n"), "row 3: a quotation mark");
}

TEST(Csv, CountsSkippedRowsAsASpreadsheetDoes) {
  EXPECT_FAILS_WITH(parse("a,b\r\n\r\n,\r\n\"x\ny\",2\r\n1\r\n"), "row 5: there are 1");
  EXPECT_FAILS_WITH(parse("a,b\n\n,\n1,\"2\n"), "row 4: a quotation mark");
}

TEST(Csv, AColumnMustExistOnce) {
  EXPECT_FAILS_WITH(parse("a;b\n1;2\n").column("a"),
                    "no column named \"a\"; its comma-separated columns are \"a;b\"");
  EXPECT_FAILS_WITH(parse("a,a\n1,2\n").column("a"), "more than one column");
}

}  // namespace
}  // namespace throng::testing

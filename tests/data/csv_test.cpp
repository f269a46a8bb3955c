#include "data/csv.hpp"

#include "data/problems.hpp"
#include "data/records.hpp"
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

TEST(Csv, FindsTheSeparatorAndTheHeader) {
  for (const char* text : {"a;b;c\n1,5;x, y;z\n", "a\tb\tc\r\n1,5\tx, y\tz\r\n", "a|b|c\n1,5|x, y|z",
                           "sep=;\na;b;c\n1,5;x, y;z\n", "Rooms, by price;;\n;;\na;b;c\n1,5;x, y;z;;\n",
                           "Rooms\n\na,b,c\n\"1,5\",\"x, y\",z\n"}) {
    const CsvTable table = parse(text);
    EXPECT_EQ(table.header, (CsvTable::Row{"a", "b", "c"})) << text;
    EXPECT_EQ(table.rows, (Rows{{"1,5", "x, y", "z"}})) << text;
  }
  EXPECT_EQ(parse("a\nx;y;z\nw\nv\n").rows, (Rows{{"x;y;z"}, {"w"}, {"v"}}));
  Problems problems;
  const CsvTable named =
      CsvTable::read(TempFolder().write("t.csv", "Saved,today\n\nA,B\n1,2\n"), {"a", "b"}, problems);
  EXPECT_EQ(named.rows, (Rows{{"1", "2"}}));
  EXPECT_EQ(named.place(0), "row 4");
}

TEST(Csv, RefusesWhatIsNoTable) {
  const TempFolder folder;
  EXPECT_FAILS_WITH(CsvTable::read(folder.write("t.XLSX", "PK")), "save the sheet as CSV");
  EXPECT_FAILS_WITH(parse("a,b\ncaf\xe9,2\n"), "line 2: this is not UTF-8");
  std::filesystem::resize_file(folder.write("big.csv", ""), 200000001);
  EXPECT_FAILS_WITH(CsvTable::read(folder / "big.csv"), "has 201 MB, and the limit is 200");
}

TEST(Records, JsonBecomesATable) {
  const auto read = [](const char* name, const std::string& text) {
    Problems problems;
    return Records::read(TempFolder().write(name, text), {}, 2, problems);
  };
  const std::string first = R"({"name": "A", "stars": 4, "wifi": true, "price": {"one": 5.5, "two": "9"}})";
  const std::string second = R"({"Name": "B", "stars": null, "tags": ["x", "y"]})";
  for (const Records& table : {read("t.json", "[" + first + "," + second + "]"),
                               read("t.JSON", R"({"count": 2, "rows": [)" + first + "," + second + "]}"),
                               read("t.jsonl", first + "\r\n\r\n" + second)}) {
    EXPECT_EQ(table.header,
              (CsvTable::Row{"name", "stars", "wifi", "price", "price.one", "price.two", "tags"}));
    EXPECT_EQ(table.rows,
              (Rows{{"A", "4", "yes", "one 5.5, two 9", "5.5", "9", ""}, {"B", "", "", "", "", "", "x, y"}}));
    EXPECT_EQ(table.compound, (std::set<std::pair<size_t, size_t>>{{3, 0}, {6, 1}}));
  }
  EXPECT_FAILS_WITH(read("t.json", "[" + first + ", 3]"), "entry 2: expected an object");
  EXPECT_FAILS_WITH(read("t.json", first), "must hold a list of objects");
  EXPECT_FAILS_WITH(read("t.json", "[{}, {}, {}]"), "must have 1 to 2 rows, not 3");
  EXPECT_FAILS_WITH(read("t.json", R"([{"a": )" + std::string(50, '[') + std::string(50, ']') + "}]"),
                    "nested more than 16 deep");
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
  EXPECT_FAILS_WITH(parse("a;b\n1;2\n").column("c"), "no column named \"c\"; its columns are \"a\", \"b\"");
  EXPECT_EQ(parse("id,\" Price Range \"\n1,2\n").column("price_range"), 1U);
  EXPECT_EQ(parse("A,a\n1,2\n").column("a"), 1U);
  EXPECT_FAILS_WITH(parse("Ab,aB\n1,2\n").column("ab"), "more than one column");
  EXPECT_FAILS_WITH(parse("a,a\n1,2\n").column("a"), "more than one column");
}

}  // namespace
}  // namespace throng::testing

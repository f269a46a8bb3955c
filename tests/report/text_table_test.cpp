#include "report/text_table.hpp"

#include "report/printable.hpp"
#include "support/support.hpp"

namespace throng::testing {
namespace {

TEST(TextTable, AlignsWordsLeftAndFiguresRight) {
  EXPECT_EQ(text_table({"user", "success", "note"},
                       {{"café", "97.8 ± 0.4", "ok"}, {"日本語", "5.0 ± 1.0", ""}, {"x", "n/a", "7 left"}}),
            "user       success  note\n"
            "------  ----------  ------\n"
            "café    97.8 ± 0.4  ok\n"
            "日本語   5.0 ± 1.0\n"
            "x              n/a  7 left\n");
}

TEST(TextTable, TellsFiguresFromNamesThatStartWithADigit) {
  const TableRow cells{"-3", "1,024", "1.5e-3", "12%", "2.1x", "3 ms", "4th", "10-layer", ""};
  EXPECT_EQ(numeric_columns(TableRow(cells.size()), {cells}),
            (std::vector{true, true, true, true, true, true, false, false, false}));
}

TEST(TextTable, KeepsControlCharactersFromTheTerminal) {
  EXPECT_EQ(text_table({"a"}, {{"x\r\ny\x1b[2J\xff"}}), "a\n--------\nx y?[2J?\n");
}

TEST(TextTable, TakesNoRowsAndRefusesRaggedOnes) {
  EXPECT_EQ(text_table({"a", "bc"}, {}), "a  bc\n-  --\n");
  EXPECT_FAILS_WITH(text_table({"a", "b"}, {{"1", "2"}, {"3"}}), "row 2 of a table has 1 cells");
}

TEST(Printable, CountsTerminalCells) {
  EXPECT_EQ(display_width(""), 0U);
  EXPECT_EQ(display_width("e\u0301±"), 2U);
  EXPECT_EQ(display_width("한글🙂"), 6U);
}

TEST(Printable, ReplacesOnlyWhatIsNotText) {
  EXPECT_EQ(printable(std::string("a\0é\xc3\tb\n\xe2\x82", 10)), "a?é?\tb\n??");
}

}  // namespace
}  // namespace throng::testing

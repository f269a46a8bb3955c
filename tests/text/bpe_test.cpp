#include "text/bpe.hpp"

#include "support/support.hpp"

namespace throng::testing {
namespace {

using Ids = std::vector<int32_t>;
using Pieces = std::vector<std::string>;

BpeTokenizer learnt() {
  const Pieces texts(3, "<u> the cheap hotel, the cheap café <u> aaaa");
  return BpeTokenizer::learn(texts, 400, std::vector<AddedToken>{{.text = "<u>", .strip_left = true}});
}

Pieces pieces(const BpeTokenizer& tokenizer, std::string_view text) {
  Pieces found;
  for (const int32_t id : tokenizer.encode(text)) found.push_back(tokenizer.bytes(id));
  return found;
}

TEST(Bpe, LearnsTheWordsOfACorpus) {
  EXPECT_EQ(pieces(learnt(), "<u> the café, x  <u><|endoftext|>"),
            (Pieces{"<u>", " the", " café", ",", " ", "x", "<u>", "<|endoftext|>"}));
  const BpeTokenizer small = BpeTokenizer::learn(Pieces{"cd ab ab cd ab"}, 258);
  EXPECT_EQ(small.size(), 258);
  EXPECT_EQ(small.bytes(256), " a");
  EXPECT_FAILS_WITH(BpeTokenizer::learn({}, 100), "too small");
}

TEST(Bpe, MergesByRankAndThenFromTheLeft) {
  const BpeTokenizer tokenizer({"a", "b", "c", "bc", "ab", "aa"}, {{1, 2}, {0, 1}, {0, 0}});
  EXPECT_EQ(pieces(tokenizer, "abc"), (Pieces{"a", "bc"}));
  EXPECT_EQ(pieces(tokenizer, "aaaaa"), (Pieces{"aa", "aa", "a"}));
  EXPECT_EQ(tokenizer.encode(std::string(200000, 'a')), Ids(100000, 5));
  EXPECT_FAILS_WITH(tokenizer.encode("d"), "no token for the byte 0x64");
}

TEST(Bpe, TheLongestAddedTokenWins) {
  BpeTokenizer tokenizer = learnt();
  const int first = tokenizer.size();
  EXPECT_EQ(tokenizer.add_token({.text = "[v"}), first);
  EXPECT_EQ(tokenizer.add_token({.text = "[value]", .strip_right = true}), first + 1);
  EXPECT_EQ(tokenizer.add_token({.text = "[v"}), first);
  EXPECT_EQ(tokenizer.add_token({.text = "x"}), 'x');
  EXPECT_EQ(tokenizer.encode("[value] \n[va"), (Ids{first + 1, first, 'a'}));
}

TEST(Bpe, DecodingUndoesEncodingAndMarksBrokenCharacters) {
  const BpeTokenizer tokenizer = learnt();
  const std::string text = std::string(" \t naïve 寿司 🍣\r\n") + '\0' + "  ";
  EXPECT_EQ(tokenizer.decode(tokenizer.encode(text)), text);
  EXPECT_EQ(tokenizer.encode(""), Ids{});
  EXPECT_EQ(tokenizer.decode(Ids{0xe5, 0xaf, 'a', 0xff}), "\uFFFDa\uFFFD");
  EXPECT_FAILS_WITH(tokenizer.decode(Ids{9999}), "outside the tokenizer's vocabulary");
  EXPECT_FAILS_WITH(tokenizer.encode("caf\xe9"), "UTF-8");
}

TEST(Bpe, SavedFilesLoad) {
  const TempFolder folder;
  BpeTokenizer tokenizer = learnt();
  tokenizer.add_token({.text = "é x"});
  tokenizer.add_token({.text = "x"});
  tokenizer.save(folder.path());
  const BpeTokenizer loaded = BpeTokenizer::load(folder.path());
  EXPECT_EQ(loaded.size(), tokenizer.size());
  const std::string text = "the café x <u> cheap\n寿司<|endoftext|>";
  EXPECT_EQ(loaded.encode(text), tokenizer.encode(text));
}

TEST(Bpe, LoadsSeparateFilesAndRefusesDamagedOnes) {
  const TempFolder folder;
  EXPECT_FAILS_WITH(BpeTokenizer::load(folder.path()), "neither a tokenizer.json nor a vocab.json");
  write_atomically(folder / "vocab.json", R"({"a": 0, "Ġ": 1, "Ġa": 2, "<|endoftext|>": 3})");
  write_atomically(folder / "merges.txt", "#version: 0.2\r\nĠ a\r\n");
  write_atomically(folder / "added_tokens.json", R"({"<b>": 5, "<c>": 4})");
  EXPECT_EQ(BpeTokenizer::load(folder.path()).encode("a a<b><|endoftext|>"), (Ids{0, 2, 5, 3}));
  write_atomically(folder / "added_tokens.json", R"({"<b>": 9})");
  EXPECT_FAILS_WITH(BpeTokenizer::load(folder.path()), "has the id 9");
  write_atomically(folder / "merges.txt", "a b\n");
  EXPECT_FAILS_WITH(BpeTokenizer::load(folder.path()), "which the vocabulary lacks");
  write_atomically(folder / "tokenizer.json", R"({"pre_tokenizer": null, "model": {"type": "WordPiece"}})");
  EXPECT_FAILS_WITH(BpeTokenizer::load(folder.path()), "not a byte-level BPE");
  write_atomically(folder / "tokenizer.json", R"({"pre_tok)");
  EXPECT_FAILS_WITH(BpeTokenizer::load(folder.path()), "tokenizer.json is cut short");
}

}  // namespace
}  // namespace throng::testing

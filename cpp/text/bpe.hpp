// GPT-2's byte-level byte-pair encoding, read from and written to the files of a Hugging Face folder.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "data/files.hpp"

namespace throng {

/// A string that is always one token, wherever it stands in a text.
struct AddedToken {
  std::string text;
  bool special = false;      ///< A mark for `transformers`, whose decoding can skip such tokens.
  bool strip_left = false;   ///< Whether it swallows the white space before it.
  bool strip_right = false;  ///< Whether it swallows the white space after it.
};

/// Threads may share one. Its ids equal those of `transformers`.
class BpeTokenizer {
 public:
  static constexpr const char* kEndOfText = "<|endoftext|>";

  /// A vocabulary of byte strings, in the order of their ids, and the pairs to merge, earliest first.
  BpeTokenizer(std::vector<std::string> vocabulary, std::vector<std::pair<int32_t, int32_t>> merges);

  /// Reads `tokenizer.json`, or else `vocab.json`, `merges.txt` and `added_tokens.json`.
  static BpeTokenizer load(const Path& folder);
  /// Writes `tokenizer.json` and `tokenizer_config.json`.
  void save(const Path& folder) const;
  /// The text of a `tokenizer.json`, which holds the whole tokenizer.
  [[nodiscard]] std::string to_json() const;
  static BpeTokenizer from_json(std::string_view text, const std::string& origin);

  /// Learns up to `size` tokens: the 256 bytes, merges of the pairs that `texts` hold at least twice,
  /// `<|endoftext|>`, and last `added`, which are cut out of the texts before counting.
  static BpeTokenizer learn(std::span<const std::string> texts, int size,
                            std::span<const AddedToken> added = {});

  /// Returns the token's id: the next free one, unless the vocabulary already has this text.
  int32_t add_token(const AddedToken& token);

  /// Keeps the `used` tokens, those that they are merged from, the bytes and the added tokens, and returns
  /// their old ids in their new order. Text of used tokens splits as before; other text splits into more
  /// pieces.
  std::vector<int32_t> prune(std::span<const int32_t> used);

  /// `text` must be UTF-8.
  [[nodiscard]] std::vector<int32_t> encode(std::string_view text) const;
  /// Bytes that form no character, as when a sequence ends inside one, become U+FFFD.
  [[nodiscard]] std::string decode(std::span<const int32_t> ids) const;

  [[nodiscard]] int size() const { return static_cast<int>(tokens_.size()); }
  [[nodiscard]] bool is_added(int32_t id) const;
  /// The bytes that a token stands for.
  [[nodiscard]] const std::string& bytes(int32_t id) const;
  /// The id of the token with exactly these bytes, which must exist.
  [[nodiscard]] int32_t id(const std::string& bytes) const;

 private:
  struct Merge {
    int32_t rank;
    int32_t merged;
  };
  struct Added {
    AddedToken token;
    int32_t id;
  };
  /// Ordinary text, and the id of the added token that follows it, or -1 at the end.
  struct Stretch {
    std::string_view text;
    int32_t added;
  };
  friend class BpeFiles;

  static uint64_t pair_key(int32_t left, int32_t right) {
    return (static_cast<uint64_t>(left) << 32) | static_cast<uint32_t>(right);
  }
  static std::vector<std::string_view> words(std::string_view text);
  void index_added(const Added& added);
  [[nodiscard]] std::vector<Stretch> cut_at_added_tokens(std::string_view text) const;
  void encode_word(std::string_view word, std::vector<int32_t>& ids) const;

  std::vector<std::string> tokens_;
  std::unordered_map<std::string, int32_t> ids_;
  std::vector<std::pair<int32_t, int32_t>> merge_list_;
  std::unordered_map<uint64_t, Merge> merges_;
  std::array<int32_t, 256> byte_ids_{};
  std::array<std::vector<Added>, 256> added_;  ///< By first byte, longest first.
  int base_size_;                              ///< The tokens before the first one that was appended.
  bool prefix_space_ = false;
};

}  // namespace throng

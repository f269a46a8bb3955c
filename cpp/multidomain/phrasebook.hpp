// Compiles ConvLab-2's templates into token ids.
#pragma once

#include <functional>

#include "core/buffer.hpp"
#include "multidomain/wording.hpp"
#include "multidomain/world.hpp"

namespace throng::multidomain {

class Phrasebook {
 public:
  /// It gets whole words in lower case, with spaces between them: a value, or a part of a sentence.
  using Tokenizer = std::function<std::vector<int32_t>(const std::string&)>;

  Phrasebook(const World& world, const Path& data_folder, const Tokenizer& tokenize);

  /// In host memory.
  [[nodiscard]] Wording wording() const { return {choices_.data(), sentences_.data(), tokens_.data()}; }
  [[nodiscard]] std::vector<int32_t> word(Speaker speaker, std::span<const Tuple> utterance,
                                          RandomKey key) const;

 private:
  friend class DeviceWording;
  void add_sentence(std::string_view text, const Tokenizer& tokenize);

  std::vector<Stretch> choices_;
  std::vector<Stretch> sentences_;
  std::vector<int32_t> tokens_;
};

class DeviceWording {
 public:
  DeviceWording(Backend& backend, const Phrasebook& book)
      : choices_(backend, book.choices_),
        sentences_(backend, book.sentences_),
        tokens_(backend, book.tokens_) {}

  [[nodiscard]] Wording wording() const { return {choices_.data(), sentences_.data(), tokens_.data()}; }

 private:
  Buffer<Stretch> choices_;
  Buffer<Stretch> sentences_;
  Buffer<int32_t> tokens_;
};

/// A tokeniser that numbers whole words in `words`, which must outlive it.
Phrasebook::Tokenizer word_tokenizer(Vocabulary& words);
/// The text of such tokens, with a capital at the start of each sentence.
std::string sentences_of(const Vocabulary& words, std::span<const int32_t> tokens);

}  // namespace throng::multidomain

// MultiWOZ as UBAR's sequences, its folds, and the model that tuning starts from.
#pragma once

#include <optional>

#include "core/random.hpp"
#include "multiwoz/prepare.hpp"
#include "nn/language_model.hpp"
#include "rlhf/preferences.hpp"
#include "ubar/format.hpp"

namespace throng::ubar {

/// Points into a `PreparedCorpus`, which must outlive it.
using Dialogues = std::vector<const multiwoz::PreparedDialogue*>;

/// All of them if `most` is zero, and otherwise a sample of that many, by id, which depends on nothing else.
Dialogues sample_of(const Dialogues& dialogues, int most);
/// Such a sample of the split's dialogues.
Dialogues dialogues_of(const multiwoz::PreparedCorpus& corpus, multiwoz::Split split, int most = 0);
/// Leaves out what UBAR does not train on: dialogues of one turn, or of 17 or more.
Dialogues trainable(const Dialogues& dialogues);
/// Deals them into folds whose sizes differ by one at most.
std::vector<Dialogues> folds_of(const Dialogues& dialogues, int count, RandomKey key);

/// Whole dialogues with the corpus's own replies, in the order given.
std::vector<Conversation> encode(const Format& format, const Dialogues& dialogues);

struct BaseModel {
  std::string name;                   ///< A folder or a fetched model, unless there is
  std::optional<Gpt2Config> scratch;  ///< a size for random weights and a vocabulary learnt from `training`.
  /// Cuts a pretrained vocabulary down to what `training` needs.
  bool compact_vocabulary = false;
};

/// The model with UBAR's added tokens. Its tokenizer does not depend on `seed`.
LanguageModel base_model(const BaseModel& source, const Dialogues& training, uint64_t seed);

/// Fails, naming a line, at a prompt that does not end with `<sos_a>`, at a blank reply, and if over a tenth
/// of the chosen replies are ill formed. A few may be, as the better of a model's two can be.
void check_preferences(const Format& format, std::span<const rlhf::Preference> preferences);

}  // namespace throng::ubar

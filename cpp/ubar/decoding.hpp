// A model's greedy replies to the corpus's users. All dialogues advance together, a turn at a time, and the
// generator's cache keeps their keys from one turn to the next.
#pragma once

#include "multiwoz/predictions.hpp"
#include "nn/decode/generator.hpp"
#include "rlhf/preferences.hpp"
#include "ubar/corpus.hpp"

namespace throng::ubar {

/// What the model writes itself, both in the turn and in its history. The rest is the corpus's.
enum class Setting : uint8_t {
  kResponse,  ///< The response.
  kPolicy,    ///< Acts and response.
  kEndToEnd,  ///< Belief, acts and response. The database token follows from its belief, for the gold domain.
};

struct Decoded {
  /// As the model saw and wrote them. A reply starts after `<sos_a>` in every setting. One that ran into its
  /// limit is followed by an `<eos_r>` that is not part of it.
  std::vector<Conversation> conversations;
  /// For either scorer. They have states in the end-to-end setting only.
  multiwoz::Predictions predictions;
  int64_t turns = 0;
  int64_t well_formed = 0;
};

/// `database` must count matches as it did for the training data.
Decoded decode(Generator& generator, const Format& format, const multiwoz::DamdDatabase& database,
               const Dialogues& dialogues, Setting setting);

/// The same conversations' replies, by dialogue and turn, each written after the history as it was given.
std::vector<std::vector<Tokens>> reply_to_each(Generator& generator, const Format& format,
                                               std::span<const Conversation> conversations);

}  // namespace throng::ubar

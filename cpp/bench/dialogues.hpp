// MultiWOZ dialogues as token sequences, for the benchmarks of GPT-2.
#pragma once

#include <vector>

#include "nn/language_model.hpp"
#include "nn/packed_batch.hpp"

namespace throng::bench {

using Tokens = std::vector<int32_t>;

/// The first dialogues of the corpus, cut to the model's positions. The markers of a turn's parts, from
/// `<sos_u>` to `<eos_r>`, are added to the model.
std::vector<Tokens> read_dialogues(const Path& data, LanguageModel& model, size_t most);

/// Its loss is the mean over all predicted tokens.
PackedBatch mean_loss_batch(const std::vector<Tokens>& dialogues);

}  // namespace throng::bench

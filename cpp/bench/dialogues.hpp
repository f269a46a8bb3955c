// MultiWOZ dialogues as token sequences, for the benchmarks of GPT-2.
#pragma once

#include <vector>

#include "bench/bench.hpp"
#include "nn/language_model.hpp"
#include "nn/packed_batch.hpp"

namespace throng::bench {

using Tokens = std::vector<int32_t>;

/// The first dialogues of the corpus, cut to the model's positions. The markers of a turn's parts, from
/// `<sos_u>` to `<eos_r>`, are added to the model.
std::vector<Tokens> read_dialogues(const Path& data, LanguageModel& model, size_t most);

/// Its loss is the mean over all predicted tokens.
PackedBatch mean_loss_batch(const std::vector<Tokens>& dialogues);

/// After as many steps as the size `tune` says, of `tune_batch` dialogues each.
Gpt2Weights tuned(const Context& context, const Gpt2Weights& weights, std::span<const Tokens> dialogues,
                  float learning_rate);

}  // namespace throng::bench

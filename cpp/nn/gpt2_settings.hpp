// The keys that every config for training a GPT-2 has in common.
#pragma once

#include "data/settings.hpp"
#include "nn/gpt2_config.hpp"
#include "nn/rules.hpp"

namespace throng {

/// The sizes of a model to train from scratch.
Gpt2Config read_gpt2_sizes(const Settings& model, const Gpt2Config& defaults);
void set_dropout(Gpt2Config& config, float rate);
AdamSettings read_adamw(const Settings& training);
/// A name for `choose_dtype`.
std::string read_precision(const Settings& settings);

}  // namespace throng

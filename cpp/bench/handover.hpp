#pragma once

#include <span>

#include "bench/bench.hpp"
#include "nn/gpt2_weights.hpp"

namespace throng::bench {

void put_integers(TensorFile& file, const std::string& name, Shape shape, std::span<const int32_t> values);

/// `script_baselines`, with the path of a temporary copy of `file` as the script's argument.
std::vector<Baseline> script_baselines_on(const Context& context, const std::string& script,
                                          const TensorFile& file);

/// The same for a file of these weights, whose tensor `settings` holds that JSON and the model's `config`.
std::vector<Baseline> model_baselines(const Context& context, const std::string& script,
                                      const Gpt2Weights& weights, Json settings);

}  // namespace throng::bench

#include "nn/gpt2_memory.hpp"

#include <numeric>

#include "nn/gpt2.hpp"
#include "nn/meter.hpp"

namespace throng {

size_t training_bytes(Backend& backend, DType dtype, const Gpt2Weights& weights, Workload workload) {
  Meter meter(backend);
  Gpt2 model(meter, dtype, weights);
  const size_t frozen = workload.frozen_copies * meter.peak();
  const Adam optimizer(model.parameters(), {}, 0);
  const BatchBuffer batch(meter, weights.config, workload.rows);
  const Gpt2Inputs inputs = batch.layout(workload.rows, workload.predictions);
  Tape tape(meter, dtype);
  tape.plan(Mode::kTrain, [&](Tape& step) { model.token_losses(step, model.hidden(step, inputs), inputs); });
  return meter.peak() + frozen;
}

size_t generator_bytes(Backend& backend, const Gpt2Config& config, const GeneratorOptions& options) {
  Meter meter(backend);
  const Generator generator(meter, config, options);
  return meter.peak();
}

size_t weight_bytes(const Gpt2Config& config) {
  size_t bytes = 0;
  for (const auto& [name, shape] : gpt2_parameters(config))
    bytes += sizeof(float) * std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
  return bytes;
}

}  // namespace throng

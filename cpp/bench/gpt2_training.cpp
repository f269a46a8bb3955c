// Whole training steps of DistilGPT2 on MultiWOZ dialogues: upload, forward, backward, clipping and AdamW.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "bench/bench.hpp"
#include "bench/dialogues.hpp"
#include "data/folders.hpp"
#include "data/hub.hpp"
#include "nn/gpt2_trainer.hpp"
#include "nn/language_model.hpp"

namespace throng::bench {
namespace {

constexpr size_t kDialogues = 2000;  // As many as the development and test sets hold.
constexpr float kLearningRate = 1e-4F;
constexpr AdamSettings kAdam{.weight_decay = 0.01F, .max_gradient_norm = 5.0F};

/// Runs of dialogues of nearly equal length, from evenly spaced quantiles. A baseline that sorts by length
/// thus pads as little as it would in a whole epoch. Dealt out in turn, they give mixed batches.
std::vector<Tokens> choose_dialogues(std::vector<Tokens> all, int64_t steps, int64_t each) {
  require(steps > 0 && each > 0 && steps * each <= std::ssize(all),
          "steps times dialogues must be from 1 to {}", all.size());
  std::ranges::stable_sort(all, {}, &Tokens::size);
  std::vector<Tokens> chosen;
  for (int64_t step = 0; step < steps; ++step) {
    const auto first = all.begin() + (2 * step + 1) * std::ssize(all) / (2 * steps) - each / 2;
    chosen.insert(chosen.end(), first, first + each);
  }
  return chosen;
}

float loss_of(Gpt2Trainer& trainer, const PackedBatch& batch) {
  trainer.take_loss();
  trainer.evaluate(batch);
  return trainer.take_loss();
}

Cost cost_of(const Gpt2Config& config, const std::vector<PackedBatch>& batches, double parameters) {
  const double width = config.width;
  const double in_products = width * (config.layers * (4 * width + 2 * config.inner) + config.vocabulary);
  Cost cost;
  for (const PackedBatch& batch : batches) {
    for (const int32_t position : batch.positions)
      cost.flops += 6 * in_products + 12 * width * config.layers * (position + 1);
    cost.bytes += 32 * parameters;
  }
  return cost;
}

Measurement measure(const Context& context, const Gpt2Weights& weights,
                    const std::vector<Tokens>& dialogues) {
  const int64_t steps = context.sizes["steps"];
  std::vector<std::vector<Tokens>> hands(steps);
  for (size_t i = 0; i < dialogues.size(); ++i) hands[i % steps].push_back(dialogues[i]);
  std::vector<PackedBatch> batches;
  Measurement measurement{.work = 0, .unit = "tokens"};
  int64_t largest = 0;
  for (const auto& hand : hands) {
    const int64_t rows = batches.emplace_back(mean_loss_batch(hand)).size();
    largest = std::max(largest, rows);
    measurement.work += static_cast<double>(rows);
  }
  const PackedBatch probe = mean_loss_batch({dialogues.front()});
  const float expected = [&] {
    const auto cpu = make_backend(Device::kCpu);
    Gpt2Trainer reference(*cpu, DType::kF32, weights, kAdam, probe.size());
    return loss_of(reference, probe);
  }();

  const size_t free_before = context.backend.free_memory();
  Gpt2Trainer trainer(context.backend, context.dtype, weights, kAdam, largest);
  const float before = loss_of(trainer, probe);
  require(std::abs(before - expected) < 0.01F * expected, "the loss is {}, and the CPU backend's is {}",
          before, expected);
  uint64_t step = 0;
  measurement.timing = time_calls(context, [&] {
    for (const PackedBatch& batch : batches) {
      trainer.accumulate(batch, RandomKey::from_seed(step++));
      trainer.update(kLearningRate);
    }
  });
  const float after = loss_of(trainer, probe);
  require(after < before, "training took the loss from {} to {}", before, after);
  const bool on_gpu = context.backend.device() == Device::kCuda;
  measurement.check = fmt::format("a dialogue's loss went from {:.3f}{} to {:.3f} in {} steps", before,
                                  on_gpu ? fmt::format(" (CPU: {:.3f})", expected) : "", after,
                                  trainer.optimizer().checked_state().steps);
  measurement.cost =
      cost_of(weights.config, batches, static_cast<double>(trainer.model().parameters().count()));
  measurement.figures = {{"vocabulary", weights.config.vocabulary},
                         {"tokens a step", measurement.work / static_cast<double>(steps)},
                         {"activation GB", static_cast<double>(trainer.activation_bytes()) / 1e9}};
  if (on_gpu)
    measurement.figures.emplace_back("memory GB",
                                     static_cast<double>(free_before - context.backend.free_memory()) / 1e9);
  return measurement;
}

std::vector<Measurement> run(const Context& context) {
  LanguageModel model = LanguageModel::load(distilgpt2().name);
  std::vector<Tokens> all = read_dialogues(context.data, model, kDialogues);
  const bool compact = context.sizes["compact"] != 0;
  if (compact) model.compact(all);
  const std::vector<Tokens> dialogues =
      choose_dialogues(std::move(all), context.sizes["steps"], context.sizes["dialogues"]);
  Measurement measurement = measure(context, model.weights, dialogues);
  measurement.label = compact ? "compact vocabulary" : "full vocabulary";
  if (context.scripts) {
    const std::string job = Json{{"config", model.weights.config.to_json()}, {"dialogues", dialogues}}.dump();
    const Path path =
        cache_folder() / "bench" / fmt::format("gpt2-training-{}.json", sha256(job).substr(0, 16));
    write_atomically(path, job);
    measurement.baselines = script_baselines(context, "gpt2_training_torch.py", {path});
  }
  return {measurement};
}

}  // namespace

Benchmark gpt2_training_benchmark() {
  return {"gpt2_training", "training steps of DistilGPT2 on MultiWOZ dialogues",
          "dialogues=16,steps=16,compact=0,compile=1", "dialogues=2,steps=2,compile=0", run};
}

}  // namespace throng::bench

// Whole training steps of DistilGPT2 on MultiWOZ dialogues: upload, forward, backward, clipping and AdamW.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "bench/bench.hpp"
#include "data/archive.hpp"
#include "data/folders.hpp"
#include "data/hub.hpp"
#include "nn/gpt2_trainer.hpp"
#include "nn/language_model.hpp"

namespace throng::bench {
namespace {

using Tokens = std::vector<int32_t>;

constexpr size_t kDialogues = 2000;  // As many as the development and test sets hold.
constexpr float kLearningRate = 1e-4F;
constexpr AdamSettings kAdam{.weight_decay = 0.01F, .max_gradient_norm = 5.0F};

std::string belief_text(const Json& state) {
  std::string text;
  for (const auto& [domain, parts] : state.items()) {
    std::string slots;
    for (const Json& part : parts) {
      for (const auto& [slot, value] : part.items()) {
        if (value.is_string() && !value.get_ref<const std::string&>().empty() && value != "not mentioned")
          slots += fmt::format(" {} {}", slot, value.get<std::string>());
      }
    }
    if (!slots.empty()) text += fmt::format(" {}{}", domain, slots);
  }
  return text;
}

/// Each turn's user words, belief state, system acts and response, between markers and in lower case.
std::string dialogue_text(const Json& log) {
  std::string text;
  for (size_t turn = 0; turn + 1 < log.size(); turn += 2) {
    const Json& reply = log[turn + 1];
    const Json annotation = reply.value("dialog_act", Json::object());
    std::string acts;
    for (const auto& act : annotation.items()) acts += " " + act.key();
    text += fmt::format("<sos_u> {}<eos_u><sos_b>{}<eos_b><sos_a>{}<eos_a><sos_r> {}<eos_r>",
                        log[turn].at("text").get<std::string>(), belief_text(reply.at("metadata")), acts,
                        reply.at("text").get<std::string>());
  }
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

std::vector<Tokens> read_dialogues(const Path& data, LanguageModel& model) {
  const Path archive = data / "multiwoz21" / "MultiWOZ_2.1.zip";
  require(exists(archive), "{} is missing: run `throng data fetch`", archive.string());
  std::vector<AddedToken> markers;
  for (const char span : {'u', 'b', 'a', 'r'}) {
    for (const char* edge : {"sos", "eos"}) markers.push_back({fmt::format("<{}_{}>", edge, span)});
  }
  model.add_tokens(markers, 0);
  std::vector<Tokens> dialogues;
  // Each dialogue is taken and dropped as it is parsed, as the whole document would need a gigabyte.
  const auto take = [&](int depth, Json::parse_event_t event, Json& value) {
    if (depth != 1 || event != Json::parse_event_t::object_end) return true;
    if (dialogues.size() < kDialogues) {
      Tokens& tokens = dialogues.emplace_back(model.tokenizer.encode(dialogue_text(value.at("log"))));
      tokens.resize(std::min<size_t>(tokens.size(), model.weights.config.positions));
    }
    return false;
  };
  std::ignore = Json::parse(read_archive_member(archive, "MultiWOZ_2.1/data.json"), take);
  return dialogues;
}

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

PackedBatch mean_loss_batch(const std::vector<Tokens>& dialogues) {
  PackedBatch batch;
  for (const Tokens& tokens : dialogues) batch.add(tokens, std::vector(tokens.size(), 1.0F));
  std::ranges::fill(batch.target_weights, 1.0F / static_cast<float>(batch.targets.size()));
  return batch;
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
  std::vector<Tokens> all = read_dialogues(context.data, model);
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

#include "users/gpt/settings.hpp"

#include <fmt/format.h>

#include "nn/gpt2_settings.hpp"

namespace throng::gpt {
namespace {

constexpr int kMillion = 1000000;

bool read_form(const Settings& settings) { return settings.choice("form", {"released", "paper"}) == 1; }

Training read_training(const Settings& table, bool scratch) {
  Training training;
  training.epochs = table.small_integer("epochs", 8, {1, 1000});
  training.tokens = table.integer("tokens", scratch ? 1400000 : 6000000, {1, int64_t{kMillion} * kMillion});
  training.least_gain = table.number("least_gain", 0.005, {0, 100});
  training.batch_tokens = table.small_integer("batch_tokens", scratch ? 1024 : 4096, {1, kMillion});
  training.learning_rate = table.number("learning_rate", scratch ? 3e-3 : 3e-4, {0, 10});
  training.warmup_steps = table.small_integer("warmup_steps", 50, {0, kMillion});
  training.given_weight = static_cast<float>(table.number("given_weight", scratch ? 0 : 1, {0, 1}));
  training.adam = read_adamw(table);
  training.precision = read_precision(table);
  return training;
}

}  // namespace

KindSettings::KindSettings(const Settings& table)
    : from(table.text("from", "distilbert/distilgpt2")),
      whole_history(read_form(table)),
      seed(table.integer("seed", 0, {0, INT64_MAX})) {
  if (from == "scratch") {
    scratch =
        read_gpt2_sizes(table, {.vocabulary = 1200, .positions = 640, .width = 128, .layers = 2, .heads = 2});
    if (scratch->positions < kLeastPositions)
      table.reject("positions", fmt::format("must be at least {}, to hold a turn", kLeastPositions));
  } else {
    compact_vocabulary = table.flag("compact_vocabulary", true);
    tune_on_cpu = table.flag("tune_on_cpu", false);
  }
  dropout = static_cast<float>(table.number("dropout", scratch ? 0 : 0.1, {0, 0.9}));
  training = read_training(table.section("training"), scratch.has_value());

  const Settings corpora = table.section("corpora");
  labelled_dialogues = corpora.small_integer("labelled", 1310, {2, kMillion});
  simulation.dialogues = corpora.small_integer("simulated", 2000, {2, kMillion});
  simulation.training_dialogues = corpora.small_integer("system_dialogues", 20000, {1, 1000 * kMillion});
  simulation.classifier.epochs =
      corpora.small_integer("classifier_epochs", simulation.classifier.epochs, {1, 1000});

  const Settings engine = table.section("decoding");
  decoding.precision = read_precision(engine);
  decoding.cache_gb = engine.number("cache_gb", decoding.cache_gb, {0, 1000});
  decoding.drafts = engine.small_integer("drafts", decoding.drafts, {0, GeneratorOptions::kMostDrafts});
  decoding.tuned_rows = engine.small_integer("tuned_rows", decoding.tuned_rows, {1, 8192});
  table.reject_unknown_keys();
}

std::string KindSettings::recipe() const {
  const AdamSettings& adam = training.adam;
  return fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {} {} {} {}", compact_vocabulary,
                     training.precision, seed, dropout, training.epochs, training.tokens, training.least_gain,
                     training.batch_tokens, training.learning_rate, training.warmup_steps,
                     training.given_weight, adam.beta1, adam.beta2, adam.epsilon, adam.weight_decay,
                     adam.max_gradient_norm);
}

UserSettings::UserSettings(const Settings& file, const KindSettings& kind)
    : name(file.origin().stem().string()),
      form{.whole_history = file.has("form") ? read_form(file) : kind.whole_history,
           .acts = file.flag("acts", true)} {
  for (const Settings& table : file.sections("stages")) {
    const Stage& stage =
        stages.emplace_back(Stage{table.flag("labelled", false), table.texts("simulated", Words{}),
                                  table.small_integer("sample", kMillion, {2, kMillion})});
    if (!stage.labelled && stage.simulated.empty())
      table.reject("simulated", "must name a user, unless labelled is true");
  }
  if (stages.empty()) file.reject("stages", "must list at least one stage of training");
  file.reject_unknown_keys();
}

}  // namespace throng::gpt

#include "experiments/tune_settings.hpp"

#include "nn/gpt2_settings.hpp"

namespace throng {
namespace {

constexpr int kMillion = 1000000;

}  // namespace

TuneSettings::TuneSettings(const Settings& config) {
  seed = config.integer("seed", 0, {0, INT64_MAX});
  precision = read_precision(config);

  const Settings data = config.section("data");
  train = data.text("train");
  validation = data.text("validation", "");
  validation_share = data.number("validation_share", 0.05, {1e-6, 0.5});
  max_tokens = data.small_integer("max_tokens", 0, {0, kMillion});
  long_texts = static_cast<LongTexts>(data.choice("long_texts", {"split", "keep_end", "refuse"}));
  end_token = data.flag("end_token", true);

  const Settings source = config.section("model");
  model = source.text("from");
  if (model == "scratch")
    scratch = read_gpt2_sizes(source,
                              {.vocabulary = 2000, .positions = 256, .width = 128, .layers = 2, .heads = 2});
  for (const std::string& text : source.texts("added_tokens", Settings::Texts{}))
    added_tokens.push_back({text});
  compact_vocabulary = source.flag("compact_vocabulary", false);
  if (source.has("dropout")) dropout = static_cast<float>(source.number("dropout", {}, {0, 0.9}));

  const Settings training = config.section("training");
  timetable = Timetable::read(training, {.epochs = 3, .batch = 16, .learning_rate = 1e-4});
  timetable.save_seconds = read_save_seconds(training);
  accumulation = training.small_integer("accumulation", 1, {1, kMillion});
}

}  // namespace throng

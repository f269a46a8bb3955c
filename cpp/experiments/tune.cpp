#include "experiments/tune.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/progress.hpp"
#include "core/version.hpp"
#include "experiments/board.hpp"
#include "experiments/forecast.hpp"
#include "experiments/interrupt.hpp"
#include "experiments/text_course.hpp"
#include "experiments/tune_settings.hpp"
#include "nn/gpt2_memory.hpp"
#include "nn/gpt2_settings.hpp"
#include "nn/language_model.hpp"
#include "nn/meter.hpp"

namespace throng {
namespace {

enum Purpose : uint8_t { kWeights, kHoldOut };  // A `TextCourse` takes the next two.

class TuneExperiment final : public Experiment {
 public:
  explicit TuneExperiment(const Settings& config) : settings_(config) {}

  void prepare(Backend& backend, const Path& /*data*/) override {
    dtype_ = choose_dtype(settings_.precision, backend.device());
    const auto [train, validation] = read_texts();
    LanguageModel model = make_model(train);
    encode(train, validation, model);
    if (settings_.compact_vocabulary) model.compact(sequences_.tokens);
    course_.emplace(backend, dtype_, model.weights, sequences_, train_count_, settings_.timetable,
                    settings_.accumulation, RandomKey::from_seed(settings_.seed));
    tokenizer_ = std::move(model.tokenizer);
    guard_.emplace();
  }

  void run(Backend& backend, RunFolder& folder) override {
    const Stopwatch stopwatch;
    folder.track({folder.path() / RunFolder::kBoard});
    const Json outcome = follow(*course_, settings_.timetable, *tokenizer_, folder, "tuning");
    const double seconds = stopwatch.seconds();
    Json results = describe(backend);
    for (const char* model : {"first", "best", "last"}) results[model] = outcome.at(model);
    results["timing"] = {{"seconds", seconds},
                         {"tokens_per_second", static_cast<double>(course_->new_tokens()) / seconds}};
    folder.finish(results);
  }

  Forecast forecast(Backend& backend, const Path& data) override {
    prepare(meter_.emplace(backend), data);
    guard_.reset();
    const int64_t steps = course_->steps_an_epoch() * settings_.timetable.epochs;
    return {{{"tune for " + counted(steps, "step"), StageState::kInFolder, meter_->peak(),
              saved_state_bytes(course_->model().config())}}};
  }

 private:
  [[nodiscard]] RandomKey key(Purpose purpose) const {
    return RandomKey::from_seed(settings_.seed).at(purpose);
  }

  [[nodiscard]] std::pair<std::vector<TuningText>, std::vector<TuningText>> read_texts() const {
    std::vector<TuningText> all = read_tuning_texts(settings_.train);
    if (!settings_.validation.empty()) return {std::move(all), read_tuning_texts(settings_.validation)};
    require(all.size() > 1, "{} has one text, so none can be held out: set data.validation",
            settings_.train.string());
    const auto count = static_cast<uint32_t>(all.size());
    const double held = std::max(1.0, std::round(settings_.validation_share * count));
    std::pair<std::vector<TuningText>, std::vector<TuningText>> parts;
    for (uint32_t i = 0; i < count; ++i)
      (permuted_index(key(kHoldOut), i, count) < held ? parts.second : parts.first)
          .push_back(std::move(all[i]));
    return parts;
  }

  [[nodiscard]] LanguageModel make_model(const std::vector<TuningText>& train) const {
    const auto from_scratch = [&] {
      std::vector<std::string> texts;
      for (const TuningText& text : train) texts.insert(texts.end(), {text.prompt, text.completion});
      return LanguageModel::from_scratch(*settings_.scratch, texts, settings_.added_tokens,
                                         key(kWeights).bits);
    };
    LanguageModel model = settings_.scratch ? from_scratch() : LanguageModel::load(settings_.model);
    model.add_tokens(settings_.added_tokens, key(kWeights).bits);
    if (settings_.dropout) set_dropout(model.weights.config, *settings_.dropout);
    return model;
  }

  void encode(const std::vector<TuningText>& train, const std::vector<TuningText>& validation,
              const LanguageModel& model) {
    const Gpt2Config& config = model.weights.config;
    const TuningEncoding encoding{settings_.max_tokens > 0 ? settings_.max_tokens : config.positions,
                                  settings_.long_texts, settings_.end_token ? config.end_token : -1};
    require(encoding.max_tokens >= 2 && encoding.max_tokens <= config.positions,
            "data.max_tokens is {}, and it must be from 2 to the model's {} positions", encoding.max_tokens,
            config.positions);
    for (const TuningText& text : train) sequences_.add(text, model.tokenizer, encoding);
    train_count_ = sequences_.size();
    for (const TuningText& text : validation) sequences_.add(text, model.tokenizer, encoding);
    require(train_count_ > 0, "no training text has a token to learn");
    require(sequences_.size() > train_count_, "no validation text has a token to score");
    if (sequences_.long_texts > 0) {
      fmt::print(stderr, "{} texts have more than {} tokens, and are {}\n", sequences_.long_texts,
                 encoding.max_tokens,
                 settings_.long_texts == LongTexts::kSplit ? "split" : "cut to their ends");
    }
    if (sequences_.empty_texts > 0)
      fmt::print(stderr, "{} texts have no token to learn, and are left out\n", sequences_.empty_texts);
  }

  [[nodiscard]] Json describe(const Backend& backend) {
    return {{"experiment", "tune"},
            {"version", version()},
            {"device", device_name(backend.device())},
            {"precision", dtype_name(dtype_)},
            {"parameters", course_->model().parameters().count()},
            {"vocabulary", course_->model().config().vocabulary},
            {"training_sequences", train_count_},
            {"validation_sequences", sequences_.size() - train_count_},
            {"long_texts", sequences_.long_texts},
            {"empty_texts", sequences_.empty_texts},
            {"tokens", course_->tokens()}};
  }

  TuneSettings settings_;
  DType dtype_ = DType::kF32;
  TuningSequences sequences_;  ///< Those for training, then those for validation.
  int64_t train_count_ = 0;
  std::optional<BpeTokenizer> tokenizer_;
  std::optional<Meter> meter_;
  std::optional<TextCourse> course_;
  std::optional<InterruptGuard> guard_;  ///< From when there is a run to save.
};

}  // namespace

std::unique_ptr<Experiment> make_tune(const Settings& config) {
  return std::make_unique<TuneExperiment>(config);
}

}  // namespace throng

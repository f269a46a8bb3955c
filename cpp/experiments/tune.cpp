#include "experiments/tune.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "core/progress.hpp"
#include "core/version.hpp"
#include "experiments/interrupt.hpp"
#include "experiments/tune_settings.hpp"
#include "nn/gpt2_trainer.hpp"
#include "nn/language_model.hpp"

namespace throng {
namespace {

constexpr const char* kStateKind = "tune-state";
constexpr int kStateFormat = 1;

enum Purpose : uint8_t { kWeights, kHoldOut, kOrder, kDropout };

/// With the weights and the optimiser, all that a run needs to go on.
struct Counters {
  int64_t step = 0;
  int64_t tokens = 0;
  int64_t logged_step = 0;
  int64_t best_step = -1;
  double best_loss = 0;
  double first_loss = 0;
  double last_loss = 0;
  float unlogged_loss = 0;
  size_t metrics_length = 0;
  std::string fingerprint;
};
// NOLINTNEXTLINE(readability-identifier-naming): the library names the macro's variables
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Counters, step, tokens, logged_step, best_step, best_loss, first_loss,
                                   last_loss, unlogged_loss, metrics_length, fingerprint)

using Indices = std::vector<int64_t>;

class TuneExperiment final : public Experiment {
 public:
  explicit TuneExperiment(const Settings& config) : settings_(config) {}

  void prepare(Backend& backend, const Path& /*data*/) override {
    dtype_ = choose_dtype(settings_.precision, backend.device());
    const auto [train, validation] = read_texts();
    LanguageModel model = make_model(train);
    encode(train, validation, model);
    if (settings_.compact_vocabulary) model.compact(sequences_.tokens);
    trainer_.emplace(backend, dtype_, model.weights, settings_.adam, largest_batch());
    tokenizer_ = std::move(model.tokenizer);
    guard_.emplace();
  }

  void run(Backend& backend, RunFolder& folder) override {
    restore(folder);
    if (counters_.best_step < 0) validate(folder);
    const Stopwatch since_start;
    const int64_t tokens_before = counters_.tokens;
    train(folder);
    const double seconds = since_start.seconds();
    save_model(folder.checkpoint("last"));
    Json results = describe(backend);
    results["timing"] = {
        {"seconds", seconds},
        {"tokens_per_second", static_cast<double>(counters_.tokens - tokens_before) / seconds}};
    folder.finish(results);
  }

 private:
  [[nodiscard]] RandomKey key(Purpose purpose) const {
    return RandomKey::from_seed(settings_.seed).at(purpose);
  }
  [[nodiscard]] int64_t sequences_a_step() const { return int64_t{settings_.batch} * settings_.accumulation; }
  [[nodiscard]] int64_t steps_an_epoch() const { return ceil_div(train_count_, sequences_a_step()); }
  [[nodiscard]] int64_t total_steps() const { return steps_an_epoch() * settings_.epochs; }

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
    Gpt2Config& config = model.weights.config;
    if (settings_.dropout)
      config.embedding_dropout = config.attention_dropout = config.residual_dropout = *settings_.dropout;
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
    counters_.fingerprint = sequences_.fingerprint();
  }

  /// Each epoch has its own order, which needs no state.
  [[nodiscard]] Indices step_indices(int64_t step) const {
    const RandomKey order = key(kOrder).at(step / steps_an_epoch());
    const int64_t first = step % steps_an_epoch() * sequences_a_step();
    Indices indices;
    for (int64_t i = first; i < std::min(train_count_, first + sequences_a_step()); ++i)
      indices.push_back(permuted_index(order, i, train_count_));
    return indices;
  }

  [[nodiscard]] Indices validation_indices() const {
    Indices indices(sequences_.size() - train_count_);
    std::iota(indices.begin(), indices.end(), train_count_);
    return indices;
  }

  /// The most tokens that any batch of the run will have.
  [[nodiscard]] int64_t largest_batch() const {
    int64_t largest = 0;
    for (int64_t step = -1; step < total_steps(); ++step) {
      const Indices indices = step < 0 ? validation_indices() : step_indices(step);
      int64_t rows = 0;
      for (size_t i = 0; i < indices.size(); ++i) {
        rows = (i % settings_.batch == 0 ? 0 : rows) + std::ssize(sequences_.tokens[indices[i]]);
        largest = std::max(largest, rows);
      }
    }
    return largest;
  }

  /// Calls `visit` with batches whose losses add up to the weighted mean over all these sequences.
  void for_each_batch(const Indices& indices, const std::function<void(const PackedBatch&)>& visit) const {
    double total = 0;
    for (const int64_t index : indices)
      total = std::accumulate(sequences_.weights[index].begin(), sequences_.weights[index].end(), total);
    for (size_t first = 0; first < indices.size(); first += settings_.batch) {
      PackedBatch batch;
      for (size_t i = first; i < std::min(indices.size(), first + settings_.batch); ++i)
        batch.add(sequences_.tokens[indices[i]], sequences_.weights[indices[i]]);
      for (float& weight : batch.target_weights) weight = static_cast<float>(weight / total);
      visit(batch);
    }
  }

  void train(RunFolder& folder) {
    Progress progress("tuning", "steps", total_steps(), counters_.step);
    const int64_t validate_every = settings_.validate_every > 0 ? settings_.validate_every : steps_an_epoch();
    Stopwatch since_saved;
    while (counters_.step < total_steps()) {
      const int64_t step = counters_.step++;
      int part = 0;
      for_each_batch(step_indices(step), [&](const PackedBatch& batch) {
        trainer_->accumulate(batch, key(kDropout).at(step).at(part++));
        counters_.tokens += batch.size();
      });
      trainer_->update(static_cast<float>(settings_.schedule.at(step, total_steps())));
      const bool validating = counters_.step % validate_every == 0 || counters_.step == total_steps();
      if (validating || counters_.step % settings_.log_every == 0) progress.set_note(log_training(folder));
      if (validating) validate(folder);
      progress.update(counters_.step);
      const bool stopping = InterruptGuard::requested();
      if (stopping || since_saved.seconds() >= settings_.save_seconds) {
        save_state(folder);
        since_saved.restart();
      }
      if (stopping) throw Interrupted();
    }
  }

  /// Logs the mean loss since the last call, and returns it as a note.
  std::string log_training(RunFolder& folder) {
    const AdamState state = trainer_->optimizer().checked_state();
    const double loss = trainer_->take_loss() / static_cast<double>(counters_.step - counters_.logged_step);
    counters_.logged_step = counters_.step;
    folder.log({{"step", counters_.step},
                {"tokens", counters_.tokens},
                {"loss", loss},
                {"gradient_norm", state.gradient_norm},
                {"learning_rate", state.learning_rate}});
    folder.flush_metrics();
    return fmt::format("loss {:.3f}", loss);
  }

  void validate(RunFolder& folder) {
    for_each_batch(validation_indices(), [&](const PackedBatch& batch) { trainer_->evaluate(batch); });
    const double loss = trainer_->take_loss();
    require(std::isfinite(loss), "training diverged: the validation loss at step {} is {}", counters_.step,
            loss);
    folder.log({{"step", counters_.step}, {"validation_loss", loss}});
    folder.flush_metrics();
    counters_.last_loss = loss;
    if (counters_.step == 0) counters_.first_loss = loss;
    if (counters_.step > 0 && loss >= counters_.best_loss) return;
    counters_.best_step = counters_.step;
    counters_.best_loss = loss;
    save_model(folder.checkpoint("best"));
  }

  void save_model(const Path& path) { LanguageModel{trainer_->model().weights(), *tokenizer_}.save(path); }

  void save_state(RunFolder& folder) {
    TensorFile state = trainer_->model().parameters().weights();
    trainer_->optimizer().save(state);
    counters_.unlogged_loss = trainer_->loss();
    counters_.metrics_length = folder.flush_metrics();
    state.metadata["counters"] = nlohmann::json(counters_).dump();
    state.save(folder.state_file(), kStateKind, kStateFormat);
  }

  void restore(RunFolder& folder) {
    if (exists(folder.state_file())) {
      const TensorFile state = TensorFile::load(folder.state_file(), kStateKind, kStateFormat);
      const auto saved = nlohmann::json::parse(state.metadata_at("counters")).get<Counters>();
      require(saved.fingerprint == counters_.fingerprint,
              "the texts or the tokenizer have changed since the run in {} began", folder.path().string());
      counters_ = saved;
      trainer_->model().parameters().load(state);
      trainer_->optimizer().load(state);
      trainer_->set_loss(saved.unlogged_loss);
    }
    folder.rewind_metrics(counters_.metrics_length);
  }

  [[nodiscard]] Json describe(const Backend& backend) {
    const auto checkpoint = [](int64_t step, double loss) {
      return Json{{"step", step}, {"validation_loss", loss}};
    };
    return {{"experiment", "tune"},
            {"version", version()},
            {"device", device_name(backend.device())},
            {"precision", dtype_name(dtype_)},
            {"parameters", trainer_->model().parameters().count()},
            {"vocabulary", trainer_->model().config().vocabulary},
            {"training_sequences", train_count_},
            {"validation_sequences", sequences_.size() - train_count_},
            {"long_texts", sequences_.long_texts},
            {"empty_texts", sequences_.empty_texts},
            {"tokens", counters_.tokens},
            {"first", checkpoint(0, counters_.first_loss)},
            {"best", checkpoint(counters_.best_step, counters_.best_loss)},
            {"last", checkpoint(counters_.step, counters_.last_loss)}};
  }

  TuneSettings settings_;
  DType dtype_ = DType::kF32;
  TuningSequences sequences_;  ///< Those for training, then those for validation.
  int64_t train_count_ = 0;
  std::optional<BpeTokenizer> tokenizer_;
  std::optional<Gpt2Trainer> trainer_;
  Counters counters_;
  std::optional<InterruptGuard> guard_;  ///< From when there is a run to save.
};

}  // namespace

std::unique_ptr<Experiment> make_tune(const Settings& config) {
  return std::make_unique<TuneExperiment>(config);
}

}  // namespace throng

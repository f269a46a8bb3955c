// Trains GPT users stage by stage, through the model cache.
#include <nlohmann/json.hpp>

#include "data/model_cache.hpp"
#include "nn/gpt2_memory.hpp"
#include "users/gpt/model.hpp"
#include "users/gpt/pretrained.hpp"
#include "users/gpt/settings.hpp"
#include "users/gpt/sources.hpp"
#include "users/kinds.hpp"

namespace throng::gpt {
namespace {

constexpr const char* kFileKind = "GPT user";
/// Raised by any change to the sequences or the training.
constexpr int kFormat = 1;

enum Purpose : uint8_t { kWeights, kSample, kTraining };

void save_stage(const Path& path, TrainedStage stage, const BpeTokenizer& tokenizer) {
  TensorFile& file = stage.weights.file;
  file.put_bytes("tokenizer.json", tokenizer.to_json());
  file.metadata["config"] = stage.weights.config.to_json().dump();
  file.metadata["ending"] =
      fmt::format("validation loss {:.3f} after {:.1f} epochs", stage.validation_loss, stage.epochs);
  file.save(path, kFileKind, kFormat);
}

LanguageModel network_in(TensorFile file) {
  const std::string origin = file.origin();
  BpeTokenizer tokenizer = BpeTokenizer::from_json(file.at("tokenizer.json").bytes, origin);
  const Gpt2Config config = Gpt2Config::from_json(parse_json(file.metadata_at("config"), origin), origin);
  return {{config, std::move(file)}, std::move(tokenizer)};
}

double parameter_count(const Gpt2Config& config) {
  double count = 0;
  for (const Gpt2Parameter& parameter : gpt2_parameters(config))
    count += static_cast<double>(parameter.shape[0] * (parameter.shape.size() > 1 ? parameter.shape[1] : 1));
  return count;
}

class GptKind final : public UserKind {
 public:
  explicit GptKind(const Settings& table) : settings_(table), pretrained_(settings_.from) {}

  [[nodiscard]] TrainedUser train(Backend& backend, const Task& task, const Settings& file) const override {
    const UserSettings user(file, settings_);
    static_cast<void>(
        choose_dtype(settings_.decoding.precision, backend.device()));  // Fails before training.
    if (backend.device() == Device::kCpu && !settings_.scratch && !settings_.tune_on_cpu) refuse_cpu(user);
    const std::string origin =
        settings_.scratch ? settings_.scratch->to_json().dump() : pretrained_.signature();
    if (!sources_ || !sources_->are_for(task)) sources_.emplace(task, settings_);
    // Every stage's dialogues shape the vocabulary.
    const std::string recipe =
        fmt::format("{} {} {} {} {} {}", kFormat, origin, settings_.recipe(), user.form.whole_history,
                    user.form.acts, sources_->signature(backend, user.stages));
    const auto network =
        std::make_shared<const LanguageModel>(after_stages(backend, user, recipe, user.stages.size()));
    const TensorFile& weights = network->weights.file;
    const Form form = user.form;
    return {
        .mind = form.acts ? Mind::kActsAndSentences : Mind::kSentences,
        .second_choice = form.whole_history ? SecondChoice::kAfterRefusal : SecondChoice::kOnSecondMention,
        .signature = fmt::format("{} {} {}", weights.metadata_at("throng.checksum"),
                                 settings_.decoding.precision, settings_.decoding.tuned_rows),
        .description = fmt::format(
            "{}{} in the {} form, {:.2f} M parameters; {}",
            settings_.scratch ? "a small transformer from scratch" : settings_.from,
            settings_.compact_vocabulary
                ? fmt::format(" with a compact vocabulary of {} tokens,", network->tokenizer.size())
                : "",
            form.whole_history ? "paper's" : "released", parameter_count(network->weights.config) / 1e6,
            weights.metadata_at("ending")),
        .make = [network, form, decoding = settings_.decoding](Backend& device, const Task& played,
                                                               SentenceBook& book) {
          return make_model(device, played, book, *network, form,
                            decoding.options(device, network->weights.config));
        }};
  }

  /// With the vocabulary that it starts from.
  [[nodiscard]] NetworkMemory memory(Backend& backend) const override {
    Gpt2Config sizes = settings_.scratch.value_or(Gpt2Config());
    sizes.end_token = 0;  // A vocabulary that is yet to be learnt has none.
    const Gpt2Weights scratch = settings_.scratch ? Gpt2Weights::random(sizes, 0) : Gpt2Weights();
    const Gpt2Weights& start = settings_.scratch ? scratch : pretrained_.model().weights;
    const int64_t rows = settings_.training.batch_tokens;
    const DType dtype = choose_dtype(settings_.training.precision, backend.device());
    return {training_bytes(backend, dtype, start, {rows, rows}) + weight_bytes(start.config),
            generator_bytes(backend, start.config, settings_.decoding.options(backend, start.config))};
  }

 private:
  [[nodiscard]] RandomKey key(Purpose purpose) const {
    return RandomKey::from_seed(settings_.seed).at(purpose);
  }

  [[noreturn]] void refuse_cpu(const UserSettings& user) const {
    constexpr double kTokensPerCoreHour = 360 * 3600;  // As docs/tuning.md measures for DistilGPT2.
    const double tokens =
        static_cast<double>(settings_.training.tokens) * static_cast<double>(user.stages.size());
    fail(
        "the user \"{}\" tunes {}, which on a CPU takes up to {:.1f} core-hours at DistilGPT2's size. Use a "
        "GPU, or put `from = \"scratch\"` under [models.gpt] in the config (`throng eval --models`) for a "
        "small "
        "transformer that trains in a minute or two. `tune_on_cpu = true` there goes ahead regardless",
        user.name, settings_.from, tokens / kTokensPerCoreHour);
  }

  /// Earlier stages are needed only if the cache lacks the last.
  // NOLINTNEXTLINE(misc-no-recursion)
  LanguageModel after_stages(Backend& backend, const UserSettings& user, const std::string& base,
                             size_t count) const {
    if (count == 0) return untrained(backend, user);
    std::string recipe = base;
    for (const Stage& stage : std::span(user.stages).first(count))
      recipe += fmt::format("\n{} {} {}", stage.labelled, join(stage.simulated), stage.sample);
    const auto train_and_save = [&](const Path& path) {
      const LanguageModel start = after_stages(backend, user, base, count - 1);
      const Lessons lessons =
          sources_->lessons(backend, user.stages[count - 1], user.form, start, key(kSample).at(count));
      const std::string label =
          fmt::format("training {} (once), stage {} of {}", user.name, count, user.stages.size());
      save_stage(
          path,
          train_stage(backend, start.weights, lessons, settings_.training, key(kTraining).at(count), label),
          start.tokenizer);
    };
    return network_in(cached_model("gpt-user", recipe, train_and_save, [](const Path& path) {
      return TensorFile::load(path, kFileKind, kFormat);
    }));
  }

  LanguageModel untrained(Backend& backend, const UserSettings& user) const {
    const std::vector<AddedToken> added = added_tokens(sources_->schema());
    const Words words = sources_->words(backend, user.stages, user.form);
    const uint64_t seed = key(kWeights).bits;
    LanguageModel model = settings_.scratch
                              ? LanguageModel::from_scratch(*settings_.scratch, words, added, seed)
                              : pretrained_.model();
    if (!settings_.scratch) model.adapt(added, settings_.compact_vocabulary, words);
    Gpt2Config& config = model.weights.config;
    config.embedding_dropout = config.attention_dropout = config.residual_dropout = settings_.dropout;
    return model;
  }

  KindSettings settings_;
  mutable Pretrained pretrained_;
  mutable std::optional<Sources> sources_;
};

}  // namespace
}  // namespace throng::gpt

namespace throng {

std::unique_ptr<UserKind> make_gpt_kind(const Settings& settings) {
  return std::make_unique<gpt::GptKind>(settings);
}

}  // namespace throng

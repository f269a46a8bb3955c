// The settings of Sequicity users, and their networks' training and place in the cache folder.
#include <fmt/format.h>

#include <functional>
#include <numeric>

#include "core/progress.hpp"
#include "data/model_cache.hpp"
#include "nn/sequicity/network.hpp"
#include "users/kinds.hpp"
#include "users/sequicity/user.hpp"

namespace throng {
namespace sequicity {
namespace {

constexpr const char* kKind = "sequicity network";
constexpr int kFormat = 1;
constexpr const char* kEndingKey = "training";
constexpr int kShares = 11;  ///< Nine train, one validates and one is held out.

/// All that the weights depend on.
std::string ingredients(const NetworkShape& shape, const Training& training,
                        std::span<const Example> examples, std::span<const Example> validation) {
  std::string text = fmt::format(
      "{} {} {} {} {} {} {} {} {} {} {} {} {}", kFormat, head_name(shape.head), shape.words, shape.embedding,
      shape.hidden, training.epochs, training.patience, training.batch, training.learning_rate,
      training.weight_decay, training.max_gradient_norm, training.seed, examples.size());
  for (const auto part : {examples, validation}) {
    for (const Example& example : part) {
      text += fmt::format("\n{},{},{},{},{},{}", fmt::join(example.before, " "),
                          fmt::join(example.input, " "), fmt::join(example.goal, " "),
                          fmt::join(example.span, " "), fmt::join(example.sentence, " "), example.act);
    }
  }
  return text;
}

TensorFile cached_weights(Backend& backend, const NetworkShape& shape, const Training& training,
                          std::span<const Example> examples, std::span<const Example> validation) {
  const auto train_and_save = [&](const Path& path) {
    Progress progress(
        fmt::format("training Sequicity's {} head (once; it may stop early)", head_name(shape.head)),
        "epochs", training.epochs);
    Trained trained = train(backend, shape, training, examples, validation, [&](const EpochResult& result) {
      progress.set_note(fmt::format("validation loss {:.3f}", result.validation_loss));
      progress.update(result.epoch);
    });
    trained.weights.metadata[kEndingKey] =
        fmt::format("epoch {} of {}, validation loss {:.3f}", trained.best.epoch, trained.epochs,
                    trained.best.validation_loss);
    trained.weights.save(path, kKind, kFormat);
  };
  return cached_model("sequicity", ingredients(shape, training, examples, validation), train_and_save,
                      [](const Path& path) { return TensorFile::load(path, kKind, kFormat); });
}

int64_t weight_count(const NetworkShape& shape) {
  int64_t count = 0;
  for (const ParameterSpec& spec : parameter_specs(shape))
    count += std::reduce(spec.shape.begin(), spec.shape.end(), int64_t{1}, std::multiplies{});
  return count;
}

class SequicityKind final : public UserKind {
 public:
  explicit SequicityKind(const Settings& settings) : recipe_(Recipe::read(settings)) {}

  [[nodiscard]] TrainedUser train(Backend& backend, const Task& task, const Settings& user) const override {
    Recipe recipe = recipe_;
    recipe.shape.head =
        static_cast<Head>(user.choice("head", {head_name(Head::kAct), head_name(Head::kSentence)}));
    const bool acts = recipe.shape.head == Head::kAct;
    const bool hears_own_act = !acts || user.flag("hears_own_act", true);
    user.reject_unknown_keys();  // Before a long training.

    const auto network = std::make_shared<const UserNetwork>(
        user_network(backend, task.schema, labelled_corpus(task), recipe));
    TrainedUser trained;
    trained.mind = acts ? Mind::kActs : Mind::kSentences;
    trained.signature = fmt::format("{} {}", network->signature, hears_own_act);
    trained.description = network->description;
    trained.make = [network, hears_own_act](Backend& device, const Task& played, SentenceBook& book) {
      return make_user(device, played, book, *network, hears_own_act);
    };
    return trained;
  }

 private:
  Recipe recipe_;
};

}  // namespace

Recipe Recipe::read(const Settings& settings) {
  Recipe recipe;
  const auto count = [&](const char* key, int& value, Settings::Range<int> range) {
    value = settings.small_integer(key, value, range);
  };
  const auto rate = [&](const char* key, float& value, Settings::Range<double> range) {
    // The shortest decimal of a float is what a resolved config should show.
    value = static_cast<float>(settings.number(key, std::stod(fmt::to_string(value)), range));
  };
  constexpr int kFewestWords = kFirstPlainWord + kValueSlots + kMaxRequestSlots;
  count("words", recipe.shape.words, {kFewestWords, kMostWords});
  count("embedding", recipe.shape.embedding, {1, 1024});
  count("hidden", recipe.shape.hidden, {1, kMostUnits});
  count("dialogues", recipe.dialogues, {0, INT32_MAX});
  if (recipe.dialogues > 0 && recipe.dialogues < kShares)
    settings.reject("dialogues", fmt::format("must be 0, for all, or at least {}, to split 9:1:1", kShares));
  Training& training = recipe.training;
  count("epochs", training.epochs, {1, 10000});
  count("patience", training.patience, {1, 10000});
  count("batch", training.batch, {1, 1024});
  rate("learning_rate", training.learning_rate, {1e-9, 1});
  rate("weight_decay", training.weight_decay, {0, 1});
  rate("max_gradient_norm", training.max_gradient_norm, {0, 1e9});
  training.seed = settings.integer("seed", 0, {0, INT64_MAX});
  return recipe;
}

UserNetwork user_network(Backend& backend, const Schema& schema, std::span<const CorpusDialogue> corpus,
                         const Recipe& recipe) {
  if (recipe.dialogues > 0) corpus = corpus.first(std::min<size_t>(corpus.size(), recipe.dialogues));
  require(std::ssize(corpus) >= kShares,
          "a Sequicity user needs {} dialogues to split 9:1:1, and there are {}", kShares, corpus.size());
  const size_t share = corpus.size() / kShares;
  const auto training = corpus.first(corpus.size() - 2 * share);
  const Lexis lexis(schema, training, recipe.shape.head, recipe.shape.words);
  NetworkShape shape = recipe.shape;
  shape.words = lexis.words().size();
  shape.acts = kUserActs;
  TensorFile weights = cached_weights(backend, shape, recipe.training, lexis.examples(training),
                                      lexis.examples(corpus.subspan(training.size(), share)));
  std::string contents = join(lexis.words().texts());
  for (const auto& [name, tensor] : weights.tensors) contents += name + tensor.bytes;
  std::string description = fmt::format(
      "Sequicity with its {} head, {} weights, trained on {} dialogues ({})", head_name(shape.head),
      weight_count(shape), training.size(), weights.metadata_at(kEndingKey));
  return {lexis,
          shape,
          std::move(weights),
          lexis.examples(corpus.last(share)),
          sha256(contents),
          std::move(description)};
}

}  // namespace sequicity

std::unique_ptr<UserKind> make_sequicity_kind(const Settings& settings) {
  return std::make_unique<sequicity::SequicityKind>(settings);
}

}  // namespace throng

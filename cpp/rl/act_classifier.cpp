#include "rl/act_classifier.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/progress.hpp"
#include "data/model_cache.hpp"
#include "rl/environment.hpp"

namespace throng {
namespace {

constexpr const char* kKind = "act classifier";
constexpr int kFormat = 1;
constexpr const char* kWordsKey = "vocabulary";
constexpr const char* kAccuracyKey = "accuracy";

std::vector<LabelledSentence> encode(const Task& task, const std::vector<ActExample>& examples) {
  std::vector<LabelledSentence> sentences;
  for (const ActExample& example : examples) {
    std::vector<int32_t> words = task.classifier_input(example.text);
    require(words.size() <= kMaxTokens, "a labelled sentence has more than {} words: {:.80}", kMaxTokens,
            example.text);
    sentences.push_back({std::move(words), index_of(example.act)});
  }
  return sentences;
}

std::string words_signature(const Task& task) {
  return sha256(join(task.classifier_vocabulary.texts())).substr(0, 16);
}

std::string recipe_of(const Task& task, const ClassifierTraining& training) {
  std::string recipe =
      fmt::format("{} {} {} {} {} {} {} {} {} {} {}", kFormat, words_signature(task), task.classifier_hidden,
                  training.epochs, training.batch, training.learning_rate, training.l2, training.dropout,
                  training.max_gradient_norm, training.seed, training.anneal);
  for (const auto* split : {&task.examples.train, &task.examples.valid, &task.examples.test}) {
    for (const ActExample& example : *split)
      recipe += fmt::format("\n{} {}", index_of(example.act), example.text);
    recipe += "\n";
  }
  return recipe;
}

TensorFile train(Backend& backend, const Task& task, const ClassifierTraining& training) {
  const ClassifierShape shape = act_classifier_shape(task);
  const auto valid = encode(task, task.examples.valid);
  const auto test = encode(task, task.examples.test);
  Progress progress("training the act classifier (once)", "epochs", training.epochs);
  TensorFile weights = train_classifier(backend, shape, training, encode(task, task.examples.train), valid,
                                        [&](int epoch, double /*loss*/, double accuracy) {
                                          progress.set_note(fmt::format("validation {:.1f}%", accuracy));
                                          progress.update(epoch);
                                        });
  Classifier classifier(backend, shape, weights, kMaxTokens);
  Json accuracy = {{"validation", classifier.accuracy(valid)}};
  if (!test.empty()) accuracy["test"] = classifier.accuracy(test);
  weights.metadata[kWordsKey] = words_signature(task);
  weights.metadata[kAccuracyKey] = accuracy.dump();
  return weights;
}

}  // namespace

TensorFile act_classifier(Backend& backend, const Task& task, const ClassifierTraining& training) {
  return cached_model(
      "act-classifier", recipe_of(task, training),
      [&](const Path& path) { save_act_classifier(path, train(backend, task, training)); },
      [&](const Path& path) { return load_act_classifier(path, task); });
}

void save_act_classifier(const Path& path, const TensorFile& classifier) {
  classifier.save(path, kKind, kFormat);
}

TensorFile load_act_classifier(const Path& path, const Task& task) {
  TensorFile classifier = TensorFile::load(path, kKind, kFormat);
  require(classifier.metadata_at(kWordsKey) == words_signature(task),
          "{} was trained on a task with other words", path.string());
  return classifier;
}

Json describe_act_classifier(const TensorFile& classifier) {
  return {{"checksum", classifier.metadata_at("throng.checksum").substr(0, 16)},
          {"accuracy", parse_json(classifier.metadata_at(kAccuracyKey), classifier.origin())}};
}

}  // namespace throng

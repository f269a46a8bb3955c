#include "nn/classifier.hpp"

#include <algorithm>

#include "core/buffer.hpp"
#include "nn/classifier_weights.hpp"

namespace throng {

struct Classifier::State {
  Backend* backend;
  ClassifierShape shape;
  int max_length;
  std::unique_ptr<ClassifierEngine> engine;
};

Classifier::Classifier(Backend& backend, const ClassifierShape& shape, const TensorFile& weights,
                       int max_length) {
  require(max_length >= 0 && max_length <= kMaxSentenceLength,
          "a classifier reads sentences of 0 to {} tokens, not {}", kMaxSentenceLength, max_length);
  auto engine = backend.gru().load(ClassifierWeights::read(shape, weights).freeze(), max_length);
  state_ = std::make_unique<State>(State{&backend, shape, max_length, std::move(engine)});
}

Classifier::~Classifier() = default;

void Classifier::classify(const SentenceBatch& batch, int32_t* labels, float* logits) {
  require(batch.count >= 0, "a batch cannot have {} sentences", batch.count);
  require(batch.stride >= 0 && batch.stride <= state_->max_length,
          "the batch has rows of {} tokens, and the classifier was sized for {}", batch.stride,
          state_->max_length);
  state_->engine->classify(batch, labels, logits);
}

double Classifier::accuracy(std::span<const LabelledSentence> sentences) {
  require(!sentences.empty(), "there are no sentences to measure accuracy on");
  check_sentences(state_->shape, sentences);
  const SentenceBuffer rows(*state_->backend, sentences);
  const Buffer<int32_t> labels(*state_->backend, sentences.size());
  classify(rows.batch(), labels.data());
  const std::vector<int32_t> predicted = labels.download();
  double right = 0;
  for (size_t i = 0; i < sentences.size(); ++i) right += predicted[i] == sentences[i].label ? 1 : 0;
  return 100.0 * right / static_cast<double>(sentences.size());
}

SentenceBuffer::SentenceBuffer(Backend& backend, std::span<const LabelledSentence> sentences) {
  std::vector<int32_t> lengths;
  for (const LabelledSentence& sentence : sentences) {
    lengths.push_back(static_cast<int32_t>(sentence.tokens.size()));
    stride_ = std::max(stride_, lengths.back());
  }
  std::vector<int32_t> tokens(sentences.size() * stride_);
  for (size_t i = 0; i < sentences.size(); ++i)
    std::ranges::copy(sentences[i].tokens, tokens.data() + i * stride_);
  tokens_ = Buffer<int32_t>(backend, tokens);
  lengths_ = Buffer<int32_t>(backend, lengths);
}

}  // namespace throng

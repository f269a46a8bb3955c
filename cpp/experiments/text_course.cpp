#include "experiments/text_course.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

namespace throng {
namespace {

enum Purpose : uint8_t { kOrder = 2, kDropout };

}  // namespace

TextCourse::TextCourse(Backend& backend, DType dtype, const Gpt2Weights& start,
                       const TuningSequences& sequences, int64_t train_count, const Timetable& timetable,
                       int accumulation, RandomKey key)
    : sequences_(sequences),
      fingerprint_(sequences.fingerprint()),
      batch_(timetable.batch),
      dealer_{train_count, int64_t{timetable.batch} * accumulation, key.at(kOrder)},
      dropout_(key.at(kDropout)),
      trainer_(backend, dtype, start, timetable.adam, largest_batch(timetable.epochs)) {}

TextCourse::Indices TextCourse::validation_indices() const {
  Indices indices(sequences_.size() - dealer_.items);
  std::iota(indices.begin(), indices.end(), dealer_.items);
  return indices;
}

int64_t TextCourse::largest_batch(int epochs) const {
  int64_t largest = 0;
  for (int64_t step = -1; step < dealer_.steps_an_epoch() * epochs; ++step) {
    const Indices indices = step < 0 ? validation_indices() : dealer_.deal(step);
    int64_t rows = 0;
    for (size_t i = 0; i < indices.size(); ++i) {
      rows = (i % batch_ == 0 ? 0 : rows) + std::ssize(sequences_.tokens[indices[i]]);
      largest = std::max(largest, rows);
    }
  }
  return largest;
}

/// The batches' losses add up to the weighted mean over all these sequences.
void TextCourse::for_each_batch(const Indices& indices,
                                const std::function<void(const PackedBatch&)>& visit) const {
  double total = 0;
  for (const int64_t index : indices)
    total = std::accumulate(sequences_.weights[index].begin(), sequences_.weights[index].end(), total);
  for (size_t first = 0; first < indices.size(); first += batch_) {
    PackedBatch batch;
    for (size_t i = first; i < std::min(indices.size(), first + batch_); ++i)
      batch.add(sequences_.tokens[indices[i]], sequences_.weights[indices[i]]);
    for (float& weight : batch.target_weights) weight = static_cast<float>(weight / total);
    visit(batch);
  }
}

void TextCourse::step(int64_t step, float learning_rate) {
  int part = 0;
  for_each_batch(dealer_.deal(step), [&](const PackedBatch& batch) {
    trainer_.accumulate(batch, dropout_.at(step).at(part++));
    tokens_ += batch.size();
  });
  trainer_.update(learning_rate);
}

Json TextCourse::take_figures(int64_t steps) {
  return {{"tokens", tokens_}, {"loss", trainer_.take_loss() / static_cast<double>(steps)}};
}

Json TextCourse::validate() {
  for_each_batch(validation_indices(), [&](const PackedBatch& batch) { trainer_.evaluate(batch); });
  return {{"validation_loss", trainer_.take_loss()}};
}

Json TextCourse::state() const {
  return {{"tokens", tokens_}, {"unlogged_loss", trainer_.loss()}, {"fingerprint", fingerprint_}};
}

void TextCourse::restore(const Json& state) {
  require(state.at("fingerprint") == fingerprint_,
          "the texts or the tokenizer have changed since this run began");
  restored_tokens_ = tokens_ = state.at("tokens");
  trainer_.set_loss(state.at("unlogged_loss"));
}

}  // namespace throng

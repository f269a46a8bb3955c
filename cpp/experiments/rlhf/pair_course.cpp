#include "experiments/rlhf/pair_course.hpp"

#include <map>
#include <nlohmann/json.hpp>

namespace throng::rlhf {
namespace {

enum Purpose : uint8_t { kSplit, kOrder, kNoise };

}  // namespace

PairCourse::PairCourse(Backend& backend, DType dtype, const Gpt2Weights& start,
                       std::span<const PairGroup> groups, double development_share,
                       const PairSettings& settings, const Timetable& timetable, RandomKey key)
    : config_(start.config),
      noise_(key.at(kNoise)),
      learner_(backend, dtype, start, settings, timetable.adam) {
  const auto count = static_cast<uint32_t>(groups.size());
  require(count >= 2, "the preferences come from {} dialogues, and a development set needs 2", count);
  const double held = std::max(1.0, std::round(development_share * count));
  for (uint32_t i = 0; i < count; ++i) {
    if (permuted_index(key.at(kSplit), i, count) >= held) {
      train_.push_back(&groups[i]);
      continue;
    }
    if (development_.empty() || std::ssize(development_.back()) == timetable.batch)
      development_.emplace_back();
    development_.back().push_back(&groups[i]);
  }
  dealer_ = {std::ssize(train_), timetable.batch, key.at(kOrder)};
  reserve(timetable.epochs);
}

PairCourse::Groups PairCourse::training_batch(int64_t step) const {
  Groups batch;
  for (const int64_t index : dealer_.deal(step)) batch.push_back(train_[index]);
  return batch;
}

void PairCourse::reserve(int epochs) {
  std::map<const PairGroup*, ReplyTape::Size> sizes;
  ReplyTape::Size largest;
  const auto measure = [&](const Groups& batch) {
    ReplyTape::Size sum;
    for (const PairGroup* group : batch) {
      const auto [known, is_new] = sizes.try_emplace(group);
      if (is_new) known->second = ReplyTape::size_of(pack_pairs({&group, 1}));
      sum = sum.plus(known->second);
    }
    largest = largest.or_larger(sum);
  };
  std::ranges::for_each(development_, measure);
  for (int64_t step = 0; step < steps_an_epoch() * epochs; ++step) measure(training_batch(step));
  learner_.reserve(largest);
}

int64_t PairCourse::development_pairs() const {
  int64_t pairs = 0;
  for (const Groups& batch : development_) {
    for (const PairGroup* group : batch) pairs += std::ssize(*group);
  }
  return pairs;
}

void PairCourse::step(int64_t step, float learning_rate) {
  learner_.accumulate(pack_pairs(training_batch(step)), noise_.at(step));
  learner_.update(learning_rate);
}

Json PairCourse::take_means(const std::string& prefix) {
  const PairTotals totals = learner_.totals();
  learner_.set_totals({});
  return {{prefix + "loss", totals.loss / totals.pairs},
          {prefix + "accuracy", 100 * totals.right / totals.pairs}};
}

Json PairCourse::take_figures(int64_t /*steps*/) { return take_means(""); }

Json PairCourse::validate() {
  for (const Groups& batch : development_) learner_.evaluate(pack_pairs(batch));
  return take_means("validation_");
}

Json PairCourse::state() const {
  const PairTotals totals = learner_.totals();
  return {{"loss", totals.loss}, {"right", totals.right}, {"pairs", totals.pairs}};
}

void PairCourse::restore(const Json& state) {
  learner_.set_totals({state.at("loss"), state.at("right"), state.at("pairs")});
}

}  // namespace throng::rlhf

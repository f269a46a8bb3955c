#include "experiments/timetable.hpp"

#include <cmath>
#include <numbers>

#include "nn/gpt2_settings.hpp"

namespace throng {
namespace {

constexpr int kMillion = 1000000;

}  // namespace

Timetable Timetable::read(const Settings& training, const Timetable& defaults) {
  return {.epochs = training.small_integer("epochs", defaults.epochs, {1, kMillion}),
          .batch = training.small_integer("batch", defaults.batch, {1, kMillion}),
          .learning_rate = training.number("learning_rate", defaults.learning_rate, {0, 10}),
          .log_every = training.small_integer("log_every", defaults.log_every, {1, kMillion}),
          .validate_every = training.small_integer("validate_every", defaults.validate_every, {0, kMillion}),
          .warmup_steps = training.small_integer("warmup_steps", defaults.warmup_steps, {0, kMillion}),
          .decay = static_cast<Decay>(training.choice("schedule", {"linear", "cosine", "constant"})),
          .adam = read_adamw(training),
          .keep_best = defaults.keep_best};
}

float Timetable::rate(int64_t step, int64_t total) const {
  if (step < warmup_steps)
    return static_cast<float>(learning_rate * static_cast<double>(step + 1) /
                              static_cast<double>(warmup_steps));
  const double done = static_cast<double>(step - warmup_steps) / static_cast<double>(total - warmup_steps);
  if (decay == Decay::kCosine)
    return static_cast<float>(learning_rate * (1 + std::cos(std::numbers::pi * done)) / 2);
  return static_cast<float>(decay == Decay::kLinear ? learning_rate * (1 - done) : learning_rate);
}

double read_save_seconds(const Settings& settings) {
  return settings.number("save_seconds", Timetable().save_seconds, {0, kMillion});
}

std::vector<int64_t> Dealer::deal(int64_t step) const {
  const RandomKey order = key.at(step / steps_an_epoch());
  const int64_t first = step % steps_an_epoch() * each_step;
  std::vector<int64_t> indices;
  for (int64_t i = first; i < std::min(items, first + each_step); ++i)
    indices.push_back(permuted_index(order, i, items));
  return indices;
}

}  // namespace throng

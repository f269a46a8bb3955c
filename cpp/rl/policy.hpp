// The dialogue policy: state -> tanh layer -> six logits and a value.
//
// A state has some twenty entries that are not zero, so the first layer is a sum of weight rows. All
// parameters are rows of one matrix, `kPolicyColumns` wide; columns past the hidden width stay zero.
#pragma once

#include <cstddef>
#include <cstdint>

#include "dialogue/dialogue.hpp"

namespace throng {

constexpr int kPolicyColumns = 64;
constexpr int kValueOutput = kActions;
constexpr int kPolicyOutputs = kActions + 1;  ///< Row `o` holds the weights of output `o`.
constexpr int kOutputBiasRow = kPolicyOutputs;
constexpr int kHiddenBiasRow = kOutputBiasRow + 1;
constexpr int kFirstInputRow = kHiddenBiasRow + 1;

THRONG_HD int policy_rows(const TaskShape& task) { return kFirstInputRow + task.state_width(); }
THRONG_HD size_t policy_size(int rows) { return static_cast<size_t>(rows) * kPolicyColumns; }

/// An entry of the state that is not zero: its weight row, and its count in the low four bits.
struct Feature {
  uint16_t packed;

  static THRONG_HD Feature of(int row, int count) { return {static_cast<uint16_t>(row << 4 | count)}; }
  [[nodiscard]] THRONG_HD int row() const { return packed >> 4; }
  [[nodiscard]] THRONG_HD int count() const { return packed & 15; }
};

/// A sparse state vector. It starts with the hidden bias, and a word said twice is listed twice.
struct State {
  static constexpr int kCapacity = 117;

  uint16_t size;
  Feature features[kCapacity];
};

THRONG_HD void build_state(const TaskView& task, const Tracker& tracker, const Utterance& heard,
                           State& state) {
  int size = 0;
  state.features[size++] = Feature::of(kHiddenBiasRow, 1);
  tracker.describe(task, [&](int index, int count) {
    state.features[size] = Feature::of(kFirstInputRow + index, count);
    size += count != 0 ? 1 : 0;
  });
  const int first_word_row = kFirstInputRow + task.tracked_width();
  for (int i = 0; i < heard.length; ++i) {
    const int word = task.tokens[heard.tokens[i]].state_word;
    state.features[size] = Feature::of(first_word_row + word, 1);
    size += word != kNone ? 1 : 0;
  }
  state.size = static_cast<uint16_t>(size);
}

/// The softmax over the actions in `allowed`. The others get probability 0 and log-probability 0.
struct ActionDistribution {
  float probability[kActions];
  float log_probability[kActions];

  THRONG_HD ActionDistribution(const float* logits, uint32_t allowed) {  // NOLINT(*-member-init)
    float top = -INFINITY;
    for (int a = 0; a < kActions; ++a) top = has_bit(allowed, a) && logits[a] > top ? logits[a] : top;
    float total = 0;
    for (int a = 0; a < kActions; ++a) {
      probability[a] = has_bit(allowed, a) ? expf(logits[a] - top) : 0.0F;
      total += probability[a];
    }
    const float shift = top + logf(total);
    const float scale = 1.0F / total;
    for (int a = 0; a < kActions; ++a) {
      probability[a] *= scale;
      log_probability[a] = has_bit(allowed, a) ? logits[a] - shift : 0.0F;
    }
  }

  [[nodiscard]] THRONG_HD int sample(uint32_t allowed, float uniform) const {
    int chosen = 0;
    for (int a = 0; a < kActions; ++a) {
      chosen = has_bit(allowed, a) && uniform >= 0 ? a : chosen;
      uniform -= probability[a];
    }
    return chosen;
  }

  /// A sum rather than an index, which would move the arrays out of a GPU's registers.
  [[nodiscard]] THRONG_HD float log_probability_of(int action) const {
    float found = 0;
    for (int a = 0; a < kActions; ++a) found += (a == action ? 1.0F : 0.0F) * log_probability[a];
    return found;
  }
};

THRONG_HD int best_action(const float* logits, uint32_t allowed) {
  int best = lowest_bit(allowed);
  for (int a = best + 1; a < kActions; ++a) best = has_bit(allowed, a) && logits[a] > logits[best] ? a : best;
  return best;
}

}  // namespace throng

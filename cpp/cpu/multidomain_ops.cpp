#include "cpu/multidomain_ops.hpp"

#include <Eigen/Core>

#include "cpu/dialogues.hpp"
#include "cpu/rows.hpp"
#include "multidomain/ops.hpp"

namespace throng::cpu {
namespace {

using namespace multidomain;

using ActionRow = Eigen::Array<float, kPaddedActions, 1>;

/// A turn's independent sigmoids. The padding has no probability, and adds nothing to any sum.
struct Sigmoids {
  ActionRow logits;
  ActionRow probabilities;
  float softplus;

  [[gnu::flatten]] explicit Sigmoids(const float* row) : logits(ActionRow::Map(row)) {
    // Past this, a probability is below the resolution of the draws, and slopes would become denormal.
    constexpr float kCertain = 30;
    const ActionRow sizes = logits.abs().min(kCertain);
    const ActionRow small = (-sizes).exp();
    ActionRow sums = logits.max(0) + (1 + small).log();
    for (int action = 0; action < kPaddedActions; ++action)
      probabilities[action] = (logits[action] < 0 ? small[action] : 1) / (1 + small[action]);
    sums.tail<kPaddedActions - kActions>() = 0;
    probabilities.tail<kPaddedActions - kActions>() = 0;
    softplus = sums.sum();
  }

  [[nodiscard]] float log_probability(const Actions& actions) const {
    float taken = 0;
    actions.for_each([&](int action) { taken += logits[action]; });
    return taken - softplus;
  }
};

class CpuMultidomainOps final : public Ops {
 public:
  void play(const ScriptedPlay& job) override {
    for_each_dialogue(job.count, [&](int index) { job.play(index); });
  }

  void start(const Lanes& lanes, RandomKey series, uint64_t first) override {
    for_each_dialogue(lanes.count,
                      [&](int index) { lanes.start(lanes.states[index], index, series, first); });
  }

  void exchange(const Exchange& job) override {
    for_each_dialogue(job.lanes.count, [&](int index) {
      if (!job.lanes.states[index].finished) job.advance(job.lanes.states[index], index);
    });
  }

  void word(const Speech& job) override {
    for_each_dialogue(job.count, [&](int index) { job.word(index); });
  }

  void observe(const Lane* lanes, const Tensor& inputs) override {
    require_fp32(inputs);
    for_each_row(inputs.rows, inputs.cols, [&](int64_t index) {
      float* const row = inputs.row(index);
      std::fill_n(row, kPaddedFeatures, 0.0F);
      lanes[index].features.for_each([&](int feature) { row[feature] = 1; });
    });
  }

  void choose(const Choice& job) override {
    require_fp32(job.logits);
    for_each_row(job.logits.rows, job.logits.cols, [&](int64_t row) {
      const Sigmoids policy(job.logits.row(row));
      const RandomKey key = job.key_of(row);
      Turn& turn = job.turns[row];
      turn.actions = {};
      for (int action = 0; action < kActions; ++action) {
        if (job.takes(key, action, policy.logits[action], policy.probabilities[action]))
          turn.actions.set(action);
      }
      turn.decision.log_probability = policy.log_probability(turn.actions);
    });
  }

  void assign_credit(const Horizon& job) override {
    Moments all;
    for (int lane = 0; lane < job.lanes; ++lane) {
      job.assign_credit(lane);
      all.sum += job.moments[lane].sum;
      all.squares += job.moments[lane].squares;
    }
    job.summarise(all);
  }

  void loss(const Loss& job) override {
    require_fp32(job.logits, job.values);
    for_each_row(job.logits.rows, job.logits.cols, [&](int64_t row) {
      const Sigmoids policy(job.logits.row(row));
      const Actions& actions = job.turns[row].actions;
      const ActionRow weighted = (policy.logits - kPriorLogit) * policy.probabilities;
      const Loss::Slopes slopes = job.of_turn(row, policy.log_probability(actions),
                                              policy.softplus - weighted.sum(), job.values.row(row)[0]);
      job.losses[row] = slopes.loss;
      if (!job.logit_gradients) return;
      float* const gradient = job.logit_gradients.row(row);
      ActionRow::Map(gradient) =
          slopes.residual * policy.probabilities + slopes.spread * weighted * (1 - policy.probabilities);
      actions.for_each([&](int action) { gradient[action] -= slopes.residual; });
      std::fill_n(job.value_gradients.row(row), kPaddedValues, 0.0F);
      job.value_gradients.row(row)[0] = slopes.value;
    });
  }
};

}  // namespace

std::shared_ptr<Ops> make_multidomain_ops() { return std::make_shared<CpuMultidomainOps>(); }

}  // namespace throng::cpu

#include "experiments/rlhf/forecast.hpp"

#include <cmath>
#include <numeric>
#include <set>

#include "nn/gpt2_memory.hpp"
#include "rlhf/reply_batch.hpp"

namespace throng::rlhf {
namespace {

/// The tokens of some items, such as dialogues, from which batches are drawn.
class Lengths {
 public:
  void add(size_t tokens) { lengths_.push_back(static_cast<double>(tokens)); }

  /// Three deviations above the mean batch, which about one in a thousand exceeds.
  [[nodiscard]] int64_t largest_batch(int items) const {
    const auto count = static_cast<double>(lengths_.size());
    const double mean = std::reduce(lengths_.begin(), lengths_.end()) / count;
    const double variance =
        std::inner_product(lengths_.begin(), lengths_.end(), lengths_.begin(), 0.0) / count - mean * mean;
    return std::llround(std::min(items * mean + 3 * std::sqrt(items * std::max(variance, 0.0)),
                                 items * std::ranges::max(lengths_)));
  }

 private:
  std::vector<double> lengths_;
};

class Estimator {
 public:
  Estimator(const Config& config, const Workshop& workshop)
      : config_(config), workshop_(workshop), weights_(workshop.base_weights(0)) {
    constexpr size_t kSample = 500;
    ubar::Dialogues sample = workshop.train;
    sample.resize(std::min(sample.size(), kSample));
    const ubar::Format& format = workshop.format;
    for (const Conversation& conversation : ubar::encode(format, sample)) {
      dialogues_.add(std::min<size_t>(conversation.tokens.size(), format.positions()));
      std::vector<Exchange> exchanges;
      size_t replied = 0;
      for (size_t turn = 0; turn < conversation.replies.size(); ++turn) {
        const TokenSpan reply = conversation.reply(turn);
        exchanges.push_back({conversation.prompt(turn, format.window()),
                             reply.first(std::min<size_t>(reply.size(), ubar::kLongestReply))});
        replied += exchanges.back().reply.size();
      }
      const auto shared = static_cast<size_t>(ReplyBatch(exchanges).packed.size());
      pair_rows_.add(shared + replied);
      pair_predictions_.add(2 * replied);
      for (const Exchange& exchange : exchanges) {
        prompt_rows_.add(shared / exchanges.size() + exchange.reply.size());
        replies_.add(exchange.reply.size());
      }
    }
  }

  ForecastStage stage(const Stage& stage) {
    ForecastStage result{stage.name, StageState::kToDo};
    if (stage.finished()) return {stage.name, StageState::kCached};
    if (exists(stage.folder / RunFolder::kState)) result.state = StageState::kStarted;
    const std::optional<Workload> workload = workload_of(stage.name);
    // The generator stays, once a stage has needed it.
    const bool generates = workload ? workload->frozen_copies == 2 : !stage.name.starts_with("preferences_");
    if (generates && generator_ == 0)
      generator_ = generator_bytes(workshop_.backend, weights_.config, {.dtype = workshop_.dtype});
    result.device_bytes = generator_;
    result.host_bytes = weight_bytes(weights_.config);
    if (!workload) return result;
    size_t& bytes = training_[{workload->rows, workload->predictions, workload->frozen_copies}];
    if (bytes == 0) bytes = training_bytes(workshop_.backend, workshop_.dtype, weights_, *workload);
    *result.device_bytes += bytes;
    result.host_bytes += saved_state_bytes(weights_.config);
    return result;
  }

 private:
  [[nodiscard]] Workload tuning(const Training& training) const {
    const int64_t rows = dialogues_.largest_batch(training.timetable.batch);
    return {rows, rows};
  }

  [[nodiscard]] Workload preferring(const Training& training) const {
    const int batch = training.timetable.batch;
    return {pair_rows_.largest_batch(batch), pair_predictions_.largest_batch(batch), 1};
  }

  /// Nothing for a stage that does not train.
  [[nodiscard]] std::optional<Workload> workload_of(const std::string& name) const {
    if (name.starts_with("reward_")) return Workload{preferring(config_.reward).rows, 1};
    const auto* kind = std::ranges::find(kSystemKinds, name, &SystemKind::name);
    if (kind == std::end(kSystemKinds)) {
      const bool fold_model = name.size() == 2 && name.starts_with('m');
      return fold_model ? std::optional(tuning(config_.tuning)) : std::nullopt;
    }
    switch (kind->method) {
      case Method::kTuned:
        return tuning(kind->full ? config_.full_tuning : config_.tuning);
      case Method::kOnline:
        return tuning(config_.online_tuning);
      case Method::kDpo:
        return preferring(config_.dpo);
      case Method::kIpo:
        return preferring(config_.ipo);
      default:
        const int batch = config_.ppo.timetable.batch;
        return Workload{prompt_rows_.largest_batch(batch), replies_.largest_batch(batch), 2};
    }
  }

  const Config& config_;
  const Workshop& workshop_;
  Gpt2Weights weights_;
  Lengths dialogues_;
  Lengths pair_rows_;  ///< By dialogue, as is the next.
  Lengths pair_predictions_;
  Lengths prompt_rows_;  ///< By turn, as is the next.
  Lengths replies_;
  size_t generator_ = 0;
  std::map<std::tuple<int64_t, int64_t, int>, size_t> training_;
};

// NOLINTNEXTLINE(misc-no-recursion)
void add_needed(const Stage& stage, std::set<const Stage*>& needed) {
  if (!needed.insert(&stage).second || stage.finished()) return;
  for (const Stage* input : stage.inputs) add_needed(*input, needed);
}

}  // namespace

Forecast forecast_stages(const Config& config, const Workshop& workshop, std::deque<Planner>& planners) {
  Estimator estimator(config, workshop);
  Forecast forecast;
  for (Planner& planner : planners) {
    std::set<const Stage*> needed;
    for (const Stage& stage : planner.plan().stages()) {
      if (config.only.empty() || std::ranges::count(config.only, stage.name) > 0) add_needed(stage, needed);
    }
    for (const Stage& stage : planner.plan().stages()) {
      if (!needed.contains(&stage)) continue;
      forecast.stages.push_back(estimator.stage(stage));
      if (config.seeds > 1) forecast.stages.back().name += fmt::format(" (seed {})", planner.seed());
    }
  }
  return forecast;
}

}  // namespace throng::rlhf

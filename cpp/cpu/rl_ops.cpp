#include <Eigen/Core>
#include <algorithm>
#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include "cpu/backend.hpp"
#include "cpu/multidomain_ops.hpp"
#include "cpu/online_ops.hpp"
#include "cpu/rlhf_ops.hpp"
#include "cpu/stepping.hpp"
#include "rl/ops.hpp"
#include "rl/replay.hpp"
#include "rl/update.hpp"

namespace throng::cpu {
namespace {

using Row = Eigen::Array<float, kPolicyColumns, 1>;
using Outputs = std::array<float, kPolicyOutputs>;

auto row_of(const float* matrix, int row) { return Row::MapAligned(matrix + policy_size(row)); }
auto row_of(float* matrix, int row) { return Row::MapAligned(matrix + policy_size(row)); }

/// Weight decay and Adam's moments drift into denormal numbers, on which x86 is many times slower.
class FlushDenormals {
#if defined(__x86_64__)
 public:
  FlushDenormals() { _mm_setcsr(saved_ | 0x8040U); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

/// Calls `work(run, part)` for every pair. A thread takes `grain` pairs at a time.
template <class Work>
void for_each_part(int runs, int parts, int grain, Work work) {
  const int64_t total = int64_t{runs} * parts;
#pragma omp parallel if (total > grain)
  {
    [[maybe_unused]] const FlushDenormals flush;
#pragma omp for schedule(dynamic, grain) nowait
    for (int64_t i = 0; i < total; ++i) work(static_cast<int>(i / parts), static_cast<int>(i % parts));
  }
}

[[gnu::flatten]] Row forward(const float* weights, const State& state, Outputs& outputs) {
  Row sum = Row::Zero();
  for (int i = 0; i < state.size; ++i) {
    sum += static_cast<float>(state.features[i].count()) * row_of(weights, state.features[i].row());
  }
  Row hidden = sum.tanh();
  for (int o = 0; o < kPolicyOutputs; ++o)
    outputs[o] = (hidden * row_of(weights, o)).sum() + row_of(weights, kOutputBiasRow)[o];
  return hidden;
}

[[gnu::flatten]] void backward(const float* weights, const State& state, const Row& hidden,
                               const Outputs& slopes, float* gradient, uint8_t* rows_seen) {
  Row sum = Row::Zero();
  for (int o = 0; o < kPolicyOutputs; ++o) {
    sum += slopes[o] * row_of(weights, o);
    row_of(gradient, o) += slopes[o] * hidden;
    row_of(gradient, kOutputBiasRow)[o] += slopes[o];
  }
  const Row slope = sum * (1 - hidden.square());
  for (int i = 0; i < state.size; ++i) {
    const int row = state.features[i].row();
    row_of(gradient, row) += static_cast<float>(state.features[i].count()) * slope;
    if (__atomic_load_n(&rows_seen[row], __ATOMIC_RELAXED) == 0)
      __atomic_store_n(&rows_seen[row], 1, __ATOMIC_RELAXED);
  }
}

void play_episode(const Rollout& job, int run, int index) {
  Player player(job, run, index);
  State state;
  Outputs outputs{};
  for (bool live = player.begin(); live && player.observe(state); live = player.act(state, outputs.data())) {
    if (job.weights != nullptr)
      forward(job.weights + run * policy_size(policy_rows(job.task)), state, outputs);
  }
}

void credit_run(const Update& job, int run) {
  const Objective objective = job.objective_of(run);
  Moments advantages;
  int episodes = 0;
  int steps = 0;
  for (int index = 0; index < job.batch.capacity; ++index) {
    const int turns = job.batch.turns[job.batch.slot(run, index)];
    assign_credit(objective, job.batch.episode(run, index), turns, advantages);
    for (int turn = 0; turn < turns; ++turn) job.order_of(run)[steps++] = index * kMaxTurns + turn;
    episodes += turns > 0 ? 1 : 0;
  }
  job.summaries[run] = summarise_batch(objective, episodes, steps, advantages);
}

void shard_gradient(const Update& job, int minibatch, int run, int shard) {
  const Range whole = job.minibatch_of(run, minibatch);
  const Range part = Update::part_of(whole, shard, job.shards);
  const float share = 1.0F / static_cast<float>(std::max(whole.count, 1));
  const float* weights = job.weights + run * policy_size(job.rows);
  const Objective objective = job.objective_of(run);
  float loss = 0;
  for (int i = part.first; i < part.first + part.count; ++i) {
    const Step& step = job.batch.episode(run, 0)[job.order_of(run)[i]];
    Outputs outputs;
    Outputs slopes;
    const Row hidden = forward(weights, step.state, outputs);
    loss += share * turn_loss(objective, job.summaries[run], step.decision, outputs.data(), slopes.data());
    for (float& slope : slopes) slope *= share;
    backward(weights, step.state, hidden, slopes, job.gradient_of(run, shard), job.rows_seen_of(run));
  }
  job.losses[run * job.shards + shard] = loss;
}

[[gnu::flatten]] void step_run(const Update& job, int run) {
  const size_t start = run * policy_size(job.rows);
  float* gradient = job.gradient_of(run, 0);
  const OptimizerSettings optimizer = job.optimizer_of(run);
  Row squares = Row::Zero();
  for (int row = 0; row < job.rows; ++row) {
    for (int shard = 1; shard < job.shards && job.has_gradient(run, row); ++shard) {
      row_of(gradient, row) += row_of(job.gradient_of(run, shard), row);
      row_of(job.gradient_of(run, shard), row).setZero();
    }
    if (optimizer.penalty != 0)
      row_of(gradient, row) += 2 * optimizer.penalty * row_of(job.weights + start, row);
    if (optimizer.decays() || job.has_gradient(run, row)) squares += row_of(gradient, row).square();
  }
  job.begin_step(run, squares.sum());
  const AdamState adam = job.states[run].adam;
  if (!adam.finite()) return;
  const AdamSettings settings = optimizer.adam();
  const float l2 = optimizer.l2;
  for (int row = 0; row < job.rows; ++row) {
    if (!optimizer.decays() && !job.has_gradient(run, row)) continue;
    float* slope = gradient + policy_size(row);
    float* weight = job.weights + start + policy_size(row);
    float* mean = job.means + start + policy_size(row);
    float* square = job.squares + start + policy_size(row);
#pragma omp simd
    for (int column = 0; column < kPolicyColumns; ++column) {
      adam.update(settings, l2, slope[column], weight[column], mean[column], square[column]);
      slope[column] = 0;
    }
  }
}

class CpuRlOps final : public RlOps {
 public:
  void play(const Rollout& job) override {
    for_each_part(job.runs, job.count, kEpisodeGrain,
                  [&](int run, int index) { play_episode(job, run, index); });
  }

  void remember_acts(const ActCache& cache, int count) override {
    for (int request = 0; request < count; ++request) cache.remember(request);
  }

  void remember_replies(const ReplyCache& cache, int model, int count) override {
    for (int request = 0; request < count; ++request) cache.remember(model, request);
  }

  void file_episodes(const Replay& job, uint32_t first, int count) override {
    for_each_part(job.runs, 1, kEpisodeGrain, [&](int run, int /*part*/) { job.file(run, first, count); });
  }

  void rebuild_batch(const Replay& job, int pass) override {
    for_each_part(job.runs, job.batch.capacity, kEpisodeGrain,
                  [&](int run, int index) { job.rebuild(run, index, pass); });
  }

  void assign_credit(const Update& job) override {
    for_each_part(job.runs, 1, 1, [&](int run, int /*part*/) { credit_run(job, run); });
  }

  void policy_gradient(const Update& job, int minibatch) override {
    for_each_part(job.runs, job.shards, 1,
                  [&](int run, int shard) { shard_gradient(job, minibatch, run, shard); });
  }

  void policy_step(const Update& job, int minibatch) override {
    for_each_part(job.runs, 1, 1, [&](int run, int /*part*/) {
      if (job.minibatch_of(run, minibatch).count > 0) step_run(job, run);
    });
  }

  void step(const outside::SearchStep& job) override { step_search(job); }
  void step(const outside::MultiwozStep& job) override { step_multiwoz(job); }

  multidomain::Ops& multidomain() override { return *multidomain_; }
  ubar::OnlineOps& online() override { return *online_; }
  rlhf::Ops& rlhf() override { return *rlhf_; }

 private:
  static constexpr int kEpisodeGrain = 64;

  std::shared_ptr<multidomain::Ops> multidomain_ = make_multidomain_ops();
  std::shared_ptr<ubar::OnlineOps> online_ = make_online_ops();
  std::shared_ptr<rlhf::Ops> rlhf_ = make_rlhf_ops();
};

}  // namespace

std::unique_ptr<RlOps> make_rl_ops() { return std::make_unique<CpuRlOps>(); }

}  // namespace throng::cpu

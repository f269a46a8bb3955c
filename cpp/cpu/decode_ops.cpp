#include <algorithm>

#include "cpu/add_norm.hpp"
#include "cpu/backend.hpp"
#include "cpu/paged_attention.hpp"
#include "cpu/panels.hpp"
#include "cpu/pick_token.hpp"
#include "cpu/rows.hpp"
#include "nn/decode/ops.hpp"
#include "nn/decode/schedule.hpp"

namespace throng::cpu {
namespace {

using namespace decode;

static_assert(FrozenMatrix::kOutputMultiple % kPanelOutputs == 0);

/// The outputs of one panel, for some rows.
void compute_panel(const Linear& layer, const Tensor& in, const Tensor& out, int64_t panel) {
  constexpr int64_t kRowsAtOnce = 96;
  const int64_t first = panel * kPanelOutputs;
  const int64_t outputs = std::min<int64_t>(kPanelOutputs, out.cols - first);
  const float* weights = static_cast<const float*>(layer.weights.data) + first * in.cols;
  for (int64_t start = 0; start < in.rows; start += kRowsAtOnce) {
    const int64_t rows = std::min(kRowsAtOnce, in.rows - start);
    alignas(64) float sums[kRowsAtOnce * kPanelOutputs];
    std::fill_n(sums, rows * kPanelOutputs, 0.0F);
    add_panel_product(in.slice_rows(start, rows), weights, sums);
    for (int64_t row = 0; row < rows; ++row) {
      float* sum = sums + row * kPanelOutputs;
      if (layer.bias) add_row(layer.bias.row(0) + first, sum, outputs);
      if (layer.gelu) activate_row(Activation::kGelu, sum, sum, kPanelOutputs);
      write_row(out.row(start + row) + first, outputs, layer.accumulate, [=](int i) { return sum[i]; });
    }
  }
}

void plan(const State& state, int most_rows) {
  StepSize total;
  for (int i = 0; i < state.call->queued; ++i) {
    const StepSize share = share_of(state.seats[state.queue[i]], most_rows - total.rows);
    place(state, state.queue[i], share, total);
    total = total + share;
  }
  close_plan(state, total);
  std::for_each_n(state.guess_records, kGuessKinds, fade);
}

class CpuDecodeOps final : public DecodeOps {
 public:
  [[nodiscard]] StepCosts costs() const override { return {8, 0.002F}; }
  [[nodiscard]] int bucket(int rows) const override { return rows; }

  void freeze(const Tensor& from, bool transposed, const FrozenMatrix& to) override {
    pack_panels(from, transposed, static_cast<float*>(to.data));
  }

  void linear(const State& state, const Linear& layer) override {
    require_fp32(layer.in, layer.out);
    if (layer.norm.scale) add_norm(layer.separate_norm());
    const Tensor& in = layer.norm.scale ? layer.normed : layer.in;
    for_each_row(ceil_div<int64_t>(layer.out.cols, kPanelOutputs), in.size() * kPanelOutputs,
                 [&](int64_t panel) { compute_panel(layer, in, layer.out, panel); });
    if (layer.cache.data != nullptr) store_keys_and_values(state, layer.out, layer.cache);
  }

  void attend(const State& state, const PagedAttention& attention) override { cpu::attend(state, attention); }

  void pick(const State& state, const Tensor& logits, bool gathered) override {
    for_each_row(state.progress->planned.picks, logits.cols, [&](int64_t i) {
      const float* row = logits.row(gathered ? i : state.pick_rows[i]);
      if (!complete_pick({row, row + logits.cols}, state.picks[i]))
        atomic_add(&state.progress->not_finite, 1);
    });
  }

  void copy_pages(const KeyValues& cache, int layers, const PageCopy* copies, int count) override {
    for_each_row(int64_t{count} * layers, int64_t{cache.heads} * cache.block(), [&](int64_t item) {
      const PageCopy& copy = copies[item / layers];
      float* layer = cache.flat().row(item % layers);
      std::copy_n(layer + cache.keys_of(copy.from, 0), cache.keys_of(1, 0),
                  layer + cache.keys_of(copy.to, 0));
    });
  }

  void admit(const State& state, const Admission* admissions, int count, int most_rows) override {
    for (int i = 0; i < count; ++i) decode::admit(state, admissions[i]);
    plan(state, most_rows);
  }

  void advance(const State& state, int /*seats*/, int most_rows) override {
    const std::span queue(state.queue, state.call->queued);
    for (const int32_t index : queue) decode::advance(state, index);
    for (const int32_t index : queue) {
      Seat& seat = state.seats[index];
      if (wants_guesses(state, seat)) make_guesses(state, seat, find_echo(state, seat, 0, 1));
    }
    plan(state, most_rows);
  }
};

}  // namespace

std::unique_ptr<DecodeOps> make_decode_ops() { return std::make_unique<CpuDecodeOps>(); }

}  // namespace throng::cpu

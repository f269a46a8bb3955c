#include <numeric>
#include <vector>

#include "cpu/add_norm.hpp"
#include "cpu/attention.hpp"
#include "cpu/backend.hpp"
#include "cpu/matmul.hpp"
#include "cpu/rows.hpp"
#include "nn/ops.hpp"

namespace throng::cpu {
namespace {

void activate_backward_row(Activation kind, const float* x, const float* dy, float* dx, int64_t count,
                           bool accumulate) {
  with_activation(
      kind, [=](auto f) { write_row(dx, count, accumulate, [=](int i) { return dy[i] * f(x[i]).slope; }); });
}

void cross_entropy_row(const CrossEntropy& loss, int64_t row) {
  const float* logits = loss.logits.row(row);
  float* gradient = loss.gradient ? loss.gradient.row(row) : nullptr;
  const int64_t target = loss.targets[row];
  if (target < 0 || target >= loss.classes) {
    loss.losses[row] = target < 0 ? 0.0F : NAN;
    if (gradient != nullptr) std::fill_n(gradient, loss.logits.cols, loss.losses[row]);
    return;
  }
  const float largest = max_row(logits, loss.classes);
  const float chosen = logits[target] - largest;
  const auto weight_of = [=](int i) { return fast_exp(logits[i] - largest); };
  if (gradient == nullptr) {
    loss.losses[row] = std::log(sum_row(loss.classes, weight_of)) - chosen;
    return;
  }
  const float sum = sum_row(loss.classes, [=](int i) { return gradient[i] = weight_of(i); });
  loss.losses[row] = std::log(sum) - chosen;
  const float scale = loss.weights[row] / sum;
  write_row(gradient, loss.classes, false, [=](int i) { return gradient[i] * scale; });
  gradient[target] -= loss.weights[row];
  std::fill(gradient + loss.classes, gradient + loss.logits.cols, 0.0F);
}

void update_range(const AdamStep& step, int64_t begin, int64_t end, float decay) {
  const AdamState state = *step.state;
  const AdamStep local = step;  // A copy cannot alias the arrays, which lets the loop vectorise.
#pragma omp simd
  for (int64_t i = begin; i < end; ++i)
    state.update(local.settings, decay, local.gradients[i], local.weights[i], local.means[i],
                 local.variances[i]);
}

class CpuNnOps final : public NnOps {
 public:
  void matmul(const Matmul& product) override { cpu::matmul(product); }

  void assign(const Tensor& from, const Tensor& to, bool accumulate, const Dropout& dropout) override {
    require_fp32(from, to);
    for_each_row(to.rows, to.cols, [&](int64_t row) {
      drop_row(dropout, row, from.row(row), to.row(row), to.cols, accumulate);
    });
  }

  void activate(Activation kind, const Tensor& x, const Tensor& y) override {
    require_fp32(x, y);
    for_each_row(x.rows, x.cols, [&](int64_t row) { activate_row(kind, x.row(row), y.row(row), x.cols); });
  }

  void activate_backward(Activation kind, const Tensor& x, const Tensor& dy, const Tensor& dx,
                         bool accumulate) override {
    require_fp32(x, dy, dx);
    for_each_row(x.rows, x.cols, [&](int64_t row) {
      with_vectors([&](auto) {
        activate_backward_row(kind, x.row(row), dy.row(row), dx.row(row), x.cols, accumulate);
      });
    });
  }

  void add_column_sums(const Tensor& x, const Tensor& sums) override {
    require_fp32(x, sums);
    for_each_band(x, [&](int64_t first, int64_t count) {
      for (int64_t row = 0; row < x.rows; ++row) add_row(x.row(row) + first, sums.row(0) + first, count);
    });
  }

  void gather_rows(const Tensor& table, const int32_t* ids, const Tensor& out, bool accumulate) override {
    require_fp32(table, out);
    for_each_row(out.rows, out.cols, [&](int64_t row) {
      const int64_t id = ids[row];
      if (id < 0 || id >= table.rows)
        return write_row(out.row(row), out.cols, accumulate, [=](int) { return id < 0 ? 0.0F : NAN; });
      const float* from = table.row(id);
      write_row(out.row(row), out.cols, accumulate, [=](int i) { return from[i]; });
    });
  }

  void scatter_add_rows(const Tensor& rows, const int32_t* ids, const Tensor& table) override {
    require_fp32(rows, table);
    for_each_band(rows, [&](int64_t first, int64_t count) {
      for (int64_t row = 0; row < rows.rows; ++row) {
        if (ids[row] >= 0 && ids[row] < table.rows)
          add_row(rows.row(row) + first, table.row(ids[row]) + first, count);
      }
    });
  }

  void cross_entropy(const CrossEntropy& loss) override {
    require_fp32(loss.logits, loss.gradient);
    for_each_row(loss.logits.rows, loss.classes,
                 [&](int64_t row) { with_vectors([&](auto) { cross_entropy_row(loss, row); }); });
  }

  void add_weighted_sum(const float* values, const float* weights, int64_t count, float* total) override {
    *total += static_cast<float>(std::inner_product(values, values + count, weights, 0.0));
  }

  void add_norm(const AddNorm& norm) override { cpu::add_norm(norm); }
  void add_norm_backward(const AddNorm& norm, const AddNormGradients& gradients) override {
    cpu::add_norm_backward(norm, gradients);
  }
  void attention(const Attention& attention) override { cpu::attention(attention); }
  void attention_backward(const Attention& attention, const AttentionGradients& gradients) override {
    cpu::attention_backward(attention, gradients);
  }

  void adam_step(const AdamStep& step) override {
    constexpr int64_t kSpan = 4096;
    require(step.rounded == nullptr, "the CPU backend computes in fp32 only");
    std::vector<double> squares(ceil_div(step.size, kSpan));
    for_each_row(std::ssize(squares), kSpan, [&](int64_t span) {
      const float* g = step.gradients + span * kSpan;
      squares[span] = sum_row(std::min(kSpan, step.size - span * kSpan), [=](int i) { return g[i] * g[i]; });
    });
    step.state->begin_step(step.settings, std::accumulate(squares.begin(), squares.end(), 0.0));
    for_each_row(std::ssize(squares), kSpan, [&](int64_t span) {
      const int64_t begin = span * kSpan;
      const int64_t end = std::min(begin + kSpan, step.size);
      const int64_t middle = std::clamp(step.decayed, begin, end);
      if (step.state->finite()) {
        update_range(step, begin, middle, step.settings.weight_decay);
        update_range(step, middle, end, 0.0F);
      }
      std::fill(step.gradients + begin, step.gradients + end, 0.0F);
    });
  }
};

}  // namespace

std::unique_ptr<NnOps> make_nn_ops() { return std::make_unique<CpuNnOps>(); }

}  // namespace throng::cpu

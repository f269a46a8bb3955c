#include "cpu/add_norm.hpp"

#include <vector>

#include "cpu/rows.hpp"

namespace throng::cpu {
namespace {

void forward_row(const AddNorm& norm, int64_t row) {
  const int64_t width = norm.sum.cols;
  const auto count = static_cast<float>(width);
  const float* branch = norm.branch.row(row);
  const float* gain = norm.gain.row(0);
  const float* bias = norm.bias.row(0);
  float* sum = norm.sum.row(row);
  drop_row(norm.dropout, row, branch, sum, width, false);
  if (norm.residual) add_row(norm.residual.row(row), sum, width);
  const float mean = sum_row(width, [=](int i) { return sum[i]; }) / count;
  const float variance = sum_row(width, [=](int i) { return (sum[i] - mean) * (sum[i] - mean); }) / count;
  const float inverse = 1.0F / std::sqrt(variance + norm.epsilon);
  write_row(norm.out.row(row), width, false,
            [=](int i) { return (sum[i] - mean) * inverse * gain[i] + bias[i]; });
  norm.moments[2 * row] = mean;
  norm.moments[2 * row + 1] = inverse;
}

/// The row before its gain and bias, as a function of the column.
auto normalized(const AddNorm& norm, int64_t row) {
  return [sum = norm.sum.row(row), mean = norm.moments[2 * row],
          inverse = norm.moments[2 * row + 1]](int64_t i) { return (sum[i] - mean) * inverse; };
}

void backward_row(const AddNorm& norm, const AddNormGradients& d, int64_t row) {
  const int64_t width = norm.sum.cols;
  const auto count = static_cast<float>(width);
  const auto x = normalized(norm, row);
  const auto dx = [dout = d.out.row(row), gain = norm.gain.row(0)](int i) { return dout[i] * gain[i]; };
  const float shift = sum_row(width, dx) / count;
  const float stretch = sum_row(width, [=](int i) { return dx(i) * x(i); }) / count;
  const float inverse = norm.moments[2 * row + 1];
  thread_local std::vector<float> memory;
  float* total = aligned_scratch(memory, width);
  write_row(total, width, false, [=](int i) { return (dx(i) - shift - x(i) * stretch) * inverse; });
  if (d.sum) add_row(d.sum.row(row), total, width);
  if (d.residual.tensor)
    write_row(d.residual.tensor.row(row), width, d.residual.accumulate, [=](int i) { return total[i]; });
  if (d.branch.tensor)
    drop_row(norm.dropout, row, total, d.branch.tensor.row(row), width, d.branch.accumulate);
}

}  // namespace

void add_norm(const AddNorm& norm) {
  require_fp32(norm.residual, norm.branch, norm.sum, norm.out);
  for_each_row(norm.sum.rows, norm.sum.cols, [&](int64_t row) { forward_row(norm, row); });
}

void add_norm_backward(const AddNorm& norm, const AddNormGradients& gradients) {
  for_each_row(norm.sum.rows, norm.sum.cols, [&](int64_t row) { backward_row(norm, gradients, row); });
  for_each_band(norm.sum, [&](int64_t first, int64_t count) {
    for (int64_t row = 0; row < norm.sum.rows; ++row) {
      const float* dout = gradients.out.row(row) + first;
      const auto x = normalized(norm, row);
      if (gradients.bias) add_row(dout, gradients.bias.row(0) + first, count);
      if (gradients.gain)
        write_row(gradients.gain.row(0) + first, count, true, [=](int i) { return dout[i] * x(first + i); });
    }
  });
}

}  // namespace throng::cpu

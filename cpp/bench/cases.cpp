#include "bench/cases.hpp"

#include <cmath>
#include <map>
#include <numeric>

namespace throng::bench {
namespace {

// fp32 results differ by the order of their sums and by approximate exponentials. bf16 keeps 8 bits, and a
// result has been rounded a few times over. Finite differences in fp32 are good to about three digits.
constexpr double kFp32Tolerance = 2e-5;
constexpr double kBf16Tolerance = 2e-2;
constexpr double kGradientTolerance = 1e-2;

using Results = std::map<std::string, std::vector<float>>;

double dot(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus(), std::multiplies<double>());
}

}  // namespace

Tensor Trial::random(int64_t rows, int64_t cols, DType dtype, float scale) {
  const RandomKey stream = key();
  std::vector<float> values(rows * cols);
  for (size_t i = 0; i < values.size(); ++i) {
    const float centred = 1.9F * stream.at(i).uniform() - 0.95F;
    values[i] = from_bf16(to_bf16(scale * (centred + std::copysign(0.05F, centred))));
  }
  const Tensor tensor = Tensor::dense(buffers_.emplace_back(backend_, values.size() * size_of(dtype)).data(),
                                      dtype, rows, cols);
  upload_floats(backend_, tensor, values);
  return tensor;
}

Var Trial::input(const std::string& name, int64_t rows, int64_t cols, float scale) {
  return leaves_.emplace_back(Leaf{name, Var::variable(random(rows, cols, dtype_, scale)), scale, {}}).var;
}

Var Trial::add_weights(const std::string& name, const Tensor& value, float scale) {
  const Tensor gradient = Tensor::of(upload(std::vector<float>(value.size())), value.rows, value.cols);
  return leaves_.emplace_back(Leaf{name, Var(value, gradient), scale, gradient}).var;
}

Var Trial::parameter(const std::string& name, int64_t rows, int64_t cols, float scale) {
  return add_weights(name, random(rows, cols, dtype_, scale), scale);
}

Var Trial::master(const std::string& name, int64_t rows, int64_t cols, float scale) {
  return add_weights(name, random(rows, cols, DType::kF32, scale), scale);
}

const int32_t* Trial::ids(int64_t count, int low, int high) {
  const RandomKey stream = key();
  std::vector<int32_t> values(count);
  for (size_t i = 0; i < values.size(); ++i) values[i] = low + stream.at(i).below(high - low);
  return upload(values);
}

const float* Trial::loss_weights(int64_t rows) {
  loss_weights_ = random(rows, 1, DType::kF32);
  return loss_weights_.row(0);
}

/// A prepared case. Its objective is the dot product of the output with a random tensor, the seed.
class CaseRun {
 public:
  CaseRun(const OpCase& op, const Sizes& sizes, Backend& backend, DType dtype)
      : tape_(backend, dtype),
        trial_(backend, dtype),
        forward_(op.prepare(trial_, sizes)),
        seed_(trial_.loss_weights_) {
    tape_.set_key(trial_.key());
    tape_.plan(Mode::kTrain, [&](Tape& tape) { output_ = forward_(tape); });
    if (output_ && !seed_) seed_ = trial_.random(output_.rows(), output_.cols(), output_.value().dtype);
  }

  /// With `fresh`, the inputs' gradients are overwritten; otherwise they are added to.
  Graph record(bool fresh) {
    return tape_.record(Mode::kTrain, [this, fresh](Tape& tape) {
      output_ = {};
      for (const Trial::Leaf& leaf : trial_.leaves_) {
        if (fresh) leaf.var.set_gradient(leaf.own_gradient);
      }
      output_ = forward_(tape);
      if (output_ && !trial_.loss_weights_) output_.set_gradient(seed_);
    });
  }

  /// Two passes, so that gradients are both overwritten and added to.
  Results results() {
    record(true)();
    record(false)();
    Results found;
    if (output_) found["the output"] = read(output_.value());
    for (const Trial::Leaf& leaf : trial_.leaves_)
      found["the gradient of " + leaf.name] = read(leaf.var.gradient());
    for (const auto& [name, tensor] : trial_.watched_) found[name] = read(tensor);
    return found;
  }

  std::optional<double> gradient_error(const std::string& what) {
    if (trial_.leaves_.empty()) return std::nullopt;
    constexpr int kDirections = 2;
    const Results doubled = results();
    const Graph pass = record(true);
    double worst = 0;
    for (const Trial::Leaf& leaf : trial_.leaves_) {
      const std::vector<float>& gradient = doubled.at("the gradient of " + leaf.name);
      require(std::ssize(gradient) == leaf.var.value().size(), "{}: {} gets no gradient", what, leaf.name);
      // Along random signs, a slope is typically the gradient's length. The floor covers rounding.
      const double typical = std::sqrt(dot(gradient, gradient)) / 2 + 0.01 / leaf.scale;
      for (int attempt = 0; attempt < kDirections; ++attempt) {
        std::vector<float> signs(gradient.size());
        const RandomKey stream = trial_.key();
        for (size_t i = 0; i < signs.size(); ++i) signs[i] = stream.at(i).below(2) == 0 ? 1.0F : -1.0F;
        const double error = std::abs(slope(leaf, signs, pass) - dot(gradient, signs) / 2) / typical;
        require(error <= kGradientTolerance, "{}: the gradient of {} is {:.2g} off its finite difference",
                what, leaf.name, error);
        worst = std::max(worst, error);
      }
    }
    return worst;
  }

 private:
  [[nodiscard]] std::vector<float> read(const Tensor& tensor) const {
    return download_floats(tape_.backend(), tensor);
  }

  [[nodiscard]] double slope(const Trial::Leaf& leaf, std::span<const float> signs, const Graph& pass) const {
    const float step = leaf.scale / 128;
    const std::vector<float> centre = read(leaf.var.value());
    const auto objective_at = [&](float distance) {
      std::vector<float> moved = centre;
      for (size_t i = 0; i < moved.size(); ++i) moved[i] += distance * signs[i];
      upload_floats(tape_.backend(), leaf.var.value(), moved);
      pass();
      return dot(read(output_.value()), read(seed_));
    };
    const double difference = objective_at(step) - objective_at(-step);
    upload_floats(tape_.backend(), leaf.var.value(), centre);
    return difference / (2 * step);
  }

  Tape tape_;
  Trial trial_;
  Trial::Forward forward_;
  Tensor seed_;
  Var output_;
};

double relative_error(std::span<const float> actual, std::span<const float> expected) {
  require(actual.size() == expected.size(), "{} values were found, and {} expected", actual.size(),
          expected.size());
  std::vector<float> difference(actual.size());
  std::transform(actual.begin(), actual.end(), expected.begin(), difference.begin(), std::minus());
  return std::sqrt(dot(difference, difference) / (dot(expected, expected) + 1e-12));
}

double compare_with_cpu(const OpCase& op, const Sizes& sizes, Backend& backend, DType dtype) {
  const auto cpu = make_backend(Device::kCpu);
  const Results expected = CaseRun(op, sizes, *cpu, DType::kF32).results();
  require(!expected.empty(), "the case {} has no results", op.name);
  double worst = 0;
  for (const auto& [name, values] : CaseRun(op, sizes, backend, dtype).results()) {
    const double error = relative_error(values, expected.at(name));
    require(error <= (dtype == DType::kF32 ? kFp32Tolerance : kBf16Tolerance),
            "{} ({}, {}): {} is {:.2g} off the CPU's", op.name, dtype_name(dtype), sizes.text(), name, error);
    worst = std::max(worst, error);
  }
  return worst;
}

std::optional<double> check_gradients(const OpCase& op, const Sizes& sizes, Backend& backend) {
  return CaseRun(op, sizes, backend, DType::kF32)
      .gradient_error(fmt::format("{} ({})", op.name, sizes.text()));
}

Benchmark benchmark_of(const OpCase& op) {
  const auto run = [op](const Context& context) {
    Measurement measurement{.unit = "passes"};
    if (context.backend.device() == Device::kCpu) {
      const std::optional<double> error = check_gradients(op, context.sizes, context.backend);
      measurement.check = error ? fmt::format("gradients within {:.1g} of finite differences", *error)
                                : "none: this is the reference, and it has no gradient";
    } else {
      measurement.check = fmt::format("within {:.1g} of the CPU backend",
                                      compare_with_cpu(op, context.sizes, context.backend, context.dtype));
    }
    {
      CaseRun timed(op, context.sizes, context.backend, context.dtype);
      measurement.timing = time_calls(context, timed.record(true));
    }
    if (op.cost) measurement.cost = op.cost(context.sizes, static_cast<double>(size_of(context.dtype)));
    measurement.baselines =
        op.baselines ? op.baselines(context) : script_baselines(context, "ops_torch.py", {op.name});
    return std::vector{measurement};
  };
  return {op.name, op.summary, op.sizes, op.cpu_sizes, run};
}

}  // namespace throng::bench

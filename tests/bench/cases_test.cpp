#include "bench/cases.hpp"

#include "nn/layers.hpp"
#include "support/support.hpp"

namespace throng::bench {
namespace {

using testing::cpu_backend;

class Case : public ::testing::TestWithParam<OpCase> {};

TEST_P(Case, GradientsMatchFiniteDifferences) {
  const OpCase& op = GetParam();
  bool checked = false;
  for (const std::string& test : op.tests)
    checked |= check_gradients(op, Sizes(op.sizes).with(test), cpu_backend()).has_value();
  if (!checked) GTEST_SKIP() << "it has no gradient";
}

TEST_P(Case, CudaMatchesTheCpu) {
  SKIP_WITHOUT_CUDA();
  const OpCase& op = GetParam();
  for (const std::string& test : op.tests) {
    for (const DType dtype : {DType::kF32, DType::kBf16})
      EXPECT_NO_THROW(compare_with_cpu(op, Sizes(op.sizes).with(test), *testing::cuda_backend(), dtype));
  }
}

INSTANTIATE_TEST_SUITE_P(Ops, Case, ::testing::ValuesIn(op_cases()),
                         [](const auto& entry) { return entry.param.name; });

TEST(Cases, AWrongGradientIsCaught) {
  const auto prepare = [](Trial& trial, const Sizes&) -> Trial::Forward {
    const Var x = trial.input("x", 4, 9);
    return [=](Tape& tape) {
      Var y = activation(tape, Activation::kTanh, x);
      tape.on_backward(y, [=, &tape] { tape.add_gradient(x, y.gradient()); });
      return y;
    };
  };
  EXPECT_FAILS_WITH(check_gradients({"wrong", "", "", "", {}, prepare}, Sizes(""), cpu_backend()),
                    "the gradient of x");
}

TEST(Bench, SizesAreChecked) {
  const Sizes sizes("rows=4,cols=5");
  EXPECT_EQ(sizes.with("cols=7").text(), "rows=4,cols=7");
  EXPECT_FAILS_WITH(sizes.with("depth=1"), "no size named \"depth\" in rows=4,cols=5");
  for (const char* bad : {"rows", "rows=", "rows=-1", "rows=1k", "rows=99999999999"})
    EXPECT_FAILS_WITH(sizes.with(bad), "is not NAME=N");
}

TEST(Bench, OnlyKnownHardwareHasAFloor) {
  EXPECT_DOUBLE_EQ(floor_seconds("NVIDIA H100 80GB HBM3", DType::kBf16, {800e12, 6e12}).value_or(0), 3.0);
  const Benchmark benchmark = benchmarks().front();
  const Context context{
      cpu_backend(), DType::kF32, Sizes(benchmark.sizes).with("rows=3,inputs=4,outputs=5"), {}, 0, false};
  EXPECT_THAT(describe(benchmark, context, benchmark.run(context).at(0)),
              ::testing::ContainsRegex("floor +n/a"));
}

}  // namespace
}  // namespace throng::bench

#include <algorithm>

#include "bench/bench.hpp"
#include "support/support.hpp"

namespace throng::bench {
namespace {

using ::testing::HasSubstr;

Measurement run(Backend& backend, const std::string& name, const std::string& shape) {
  const std::vector<Benchmark> all = benchmarks();
  const Benchmark& benchmark = all.at(std::ranges::find(all, name, &Benchmark::name) - all.begin());
  return benchmark.run({backend, DType::kF32, Sizes(benchmark.sizes).with(shape), {}, 0, false}).at(0);
}

TEST(ClassifierBench, CudaAgreesWithCudnn) {
  SKIP_WITHOUT_CUDA();
  const Measurement measurement = run(*testing::cuda_backend(), "bigru", "from=19,to=19,hidden=32");
  EXPECT_THAT(measurement.check, HasSubstr("of the CPU backend"));
  const std::string& obstacle = measurement.baselines.at(0).obstacle;
  if (obstacle.starts_with("starting cuDNN") || obstacle.ends_with("no cuDNN")) GTEST_SKIP() << obstacle;
  EXPECT_EQ(obstacle, "");
}

TEST(TrainingBench, CountsTrainingTurnsAndChecksTheResult) {
  const Measurement measurement = run(testing::cpu_backend(), "train", "sample=1,runs=2,dialogues=4096");
  EXPECT_THAT(measurement.check, HasSubstr("success with all users"));
  EXPECT_GT(measurement.work, 2 * 4096 * 2);
  EXPECT_LT(measurement.work, 2 * 4096 * 10);
}

TEST(TrainingBench, GivesNoTimeForPoliciesThatHaveNotLearned) {
  EXPECT_FAILS_WITH(run(testing::cpu_backend(), "train_authors", "sample=1,runs=1,dialogues=1"),
                    "the policies reach only");
}

}  // namespace
}  // namespace throng::bench

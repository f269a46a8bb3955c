// The CPU's products and attention against plain loops, with vectors of each width that the processor has.
#include "cpu/vectors.hpp"

#include <omp.h>

#include <numeric>

#include "nn/decode/generator.hpp"
#include "nn/decode/plain_gpt2.hpp"
#include "nn/ops.hpp"
#include "nn/packed_batch.hpp"
#include "support/support.hpp"

namespace throng::testing {
namespace {

struct Matrix {
  Matrix(int64_t rows, int64_t cols, uint64_t seed)
      : values(rows * cols), tensor(Tensor::of(values.data(), rows, cols)) {
    for (size_t i = 0; i < values.size(); ++i) values[i] = 2 * RandomKey::from_seed(seed).at(i).uniform() - 1;
  }

  std::vector<float> values;
  Tensor tensor;
};

class CpuVectors : public ::testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (GetParam() && !has_wide_) GTEST_SKIP() << "needs AVX-512";
    cpu::use_wide_vectors = GetParam();
  }
  void TearDown() override { cpu::use_wide_vectors = has_wide_; }

 private:
  bool has_wide_ = cpu::use_wide_vectors;
};

/// Adds one query's share to `out` and to `dqkv`, which start as zeros.
void attend_plainly(const Attention& attention, const Tensor& dout, int head, int query, const Tensor& out,
                    const Tensor& dqkv) {
  const int width = attention.head_width();
  const auto at = [&](const Tensor& tensor, int row, Attention::Part part = Attention::kQueries) {
    return attention.slice(tensor, head, part).row(row);
  };
  const auto dot = [&](const float* a, const float* b) { return std::inner_product(a, a + width, b, 0.0); };
  const auto add = [&](double factor, const float* from, float* to) {
    for (int i = 0; i < width; ++i) to[i] += static_cast<float>(factor * from[i]);
  };
  const Tensor& qkv = attention.qkv;
  const DropoutRow mask = attention.dropout_row(head, query);
  std::vector<double> weights(query + 1);
  for (int key = 0; key <= query; ++key) {
    if (query < attention.mask.ends[key])
      weights[key] = std::exp(attention.scale * dot(at(qkv, query), at(qkv, key, Attention::kKeys)));
  }
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (int key = 0; key <= query; ++key)
    add(weights[key] / sum * mask.key_factor(key), at(qkv, key, Attention::kValues), at(out, query));
  for (int key = 0; key <= query; ++key) {
    const double gain = mask.key_factor(key) * dot(at(dout, query), at(qkv, key, Attention::kValues));
    const double slope = weights[key] / sum * (gain - dot(at(dout, query), at(out, query))) * attention.scale;
    add(slope, at(qkv, key, Attention::kKeys), at(dqkv, query));
    add(slope, at(qkv, query), at(dqkv, key, Attention::kKeys));
    add(weights[key] / sum * mask.key_factor(key), at(dout, query), at(dqkv, key, Attention::kValues));
  }
}

TEST_P(CpuVectors, AttentionOnTreesEqualsAPlainLoop) {
  PackedBatch batch;
  batch.add(std::vector<int32_t>(1));
  const int fork = batch.add(std::vector<int32_t>(101));
  for (const int length : {3, 70, 29}) batch.add(std::vector<int32_t>(length), {}, fork);
  batch.add(std::vector<int32_t>(33));
  const RandomKey key = RandomKey::from_seed(1);
  for (const auto& [cols, rate] : {std::pair{10, 0.3F}, {48, 0.0F}, {80, 0.1F}}) {
    const int64_t rows = batch.size();
    const Matrix qkv(rows, 3L * cols, 2);
    const Matrix dout(rows, cols, 3);
    const Matrix out(rows, cols, 4);
    const Matrix dqkv(rows, 3L * cols, 5);
    std::vector<float> log_sums(2 * rows);
    const Attention attention{
        qkv.tensor,     {batch.roots.data(), batch.ends.data()}, 2, 0.7F, {&key, 0, rate}, out.tensor,
        log_sums.data()};
    cpu_backend().nn().attention(attention);
    cpu_backend().nn().attention_backward(attention, {dout.tensor, dqkv.tensor});
    std::vector<float> plain_out(out.values.size());
    std::vector<float> plain_dqkv(dqkv.values.size());
    for (int item = 0; item < 2 * rows; ++item) {
      attend_plainly(attention, dout.tensor, item % 2, item / 2, Tensor::of(plain_out.data(), rows, cols),
                     Tensor::of(plain_dqkv.data(), rows, 3L * cols));
    }
    // Sums of up to 200 terms below 1, in fp32.
    for (size_t i = 0; i < plain_out.size(); ++i) ASSERT_NEAR(out.values[i], plain_out[i], 2e-5) << cols;
    for (size_t i = 0; i < plain_dqkv.size(); ++i) ASSERT_NEAR(dqkv.values[i], plain_dqkv[i], 2e-5) << cols;
  }
}

TEST_P(CpuVectors, DecodingEqualsThePlainForwardPassInTilesOfAnyHeight) {
  for (const int width : {10, 24, 48, 80}) {
    const Gpt2Weights weights = lively_gpt2({.vocabulary = 300,
                                             .positions = 70,
                                             .width = width,
                                             .layers = 1,
                                             .heads = 2,
                                             .inner = 20,
                                             .end_token = -1},
                                            1);
    HostRequest request{{}, {.score_from = 1, .sampling = {.temperature = 1}, .stages = {{.max_new = 20}}}};
    for (int i = 0; i < 47; ++i) request.prompt.push_back(RandomKey::from_seed(i).below(300));
    const auto run = [&](int step_rows) {
      return Generator(cpu_backend(), weights, {.seats = 1, .step_rows = step_rows})
          .generate({&request, 1})[0];
    };
    const HostResult found = run(64);
    const auto logits = plain_logits(weights, found.tokens);
    for (size_t i = 1; i < found.tokens.size(); ++i)
      ASSERT_NEAR(found.log_probs[i], log_softmax_at(logits[i - 1], found.tokens[i]), 1e-4) << width;
    for (const int step_rows : {1, 5, 11}) EXPECT_EQ(run(step_rows).log_probs, found.log_probs) << width;
  }
}

INSTANTIATE_TEST_SUITE_P(Widths, CpuVectors, ::testing::Bool(),
                         [](const auto& entry) { return entry.param ? "Wide" : "Narrow"; });

TEST(CpuProducts, EveryWayOfCuttingGivesTheProductWhateverTheThreads) {
  const int threads = omp_get_max_threads();
  for (const auto& [rows, depth, cols] : {std::tuple{67, 2003, 70}, {301, 90, 401}, {1100, 9, 30}}) {
    const Matrix a(depth, rows, 1);
    const Matrix b(depth, cols, 2);
    const Matrix before(rows, cols, 3);
    const auto product_on = [&, rows = rows, cols = cols](int count) {
      omp_set_num_threads(count);
      const Matrix out(rows, cols, 3);
      cpu_backend().nn().matmul(
          {.a = a.tensor, .b = b.tensor, .out = out.tensor, .transpose_a = true, .accumulate = true});
      omp_set_num_threads(threads);
      return out.values;
    };
    const std::vector<float> found = product_on(1);
    EXPECT_EQ(product_on(3), found);
    for (int i = 0; i < rows * cols; i += 7) {
      double sum = before.values[i];
      for (int k = 0; k < depth; ++k) sum += a.tensor.row(k)[i / cols] * b.tensor.row(k)[i % cols];
      ASSERT_NEAR(found[i], sum, 1e-6 * depth) << rows;
    }
  }
}

}  // namespace
}  // namespace throng::testing

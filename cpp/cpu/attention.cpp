// A thread takes one head of one tree, and goes through it in blocks of queries. A block's scores against all
// its keys stay in the cache, and the backward pass computes them again.
#include "cpu/attention.hpp"

#include <vector>

#include "cpu/matmul.hpp"
#include "cpu/rows.hpp"

namespace throng::cpu {
namespace {

constexpr int kQueries = 64;

/// Queries `first` to `first + count` of one head, against the keys from `root` to the last of them.
struct Block {
  const Attention& attention;
  int head;
  int root;
  int first;
  int count;

  [[nodiscard]] int key_count() const { return first + count - root; }
  [[nodiscard]] Tensor of_queries(const Tensor& tensor) const {
    return attention.slice(tensor, head).slice_rows(first, count);
  }
  [[nodiscard]] Tensor of_keys(const Tensor& tensor, Attention::Part part) const {
    return attention.slice(tensor, head, part).slice_rows(root, key_count());
  }
  [[nodiscard]] Tensor scratch(std::vector<float>& memory) const {
    memory.resize(static_cast<size_t>(count) * key_count());
    return Tensor::of(memory.data(), count, key_count());
  }

  /// Scaled, and minus infinity where the mask hides the key.
  [[nodiscard]] Tensor scores(std::vector<float>& memory) const {
    const Tensor scores = scratch(memory);
    multiply_serially({.a = of_queries(attention.qkv),
                       .b = of_keys(attention.qkv, Attention::kKeys),
                       .out = scores,
                       .transpose_b = true});
    const int32_t* ends = attention.mask.ends + root;
    for (int row = 0; row < count; ++row) {
      float* score = scores.row(row);
      const int query = first + row;
      const int earlier = query - root + 1;
      write_row(score, earlier, false, [=, scale = attention.scale](int j) {
        return score[j] * scale + (query < ends[j] ? 0.0F : -INFINITY);
      });
      std::fill(score + earlier, score + scores.cols, -INFINITY);
    }
    return scores;
  }
};

/// `make_worker()` gives a function that takes the blocks of one head of one tree in order.
template <class MakeWorker>
void for_each_block(const Attention& attention, const MakeWorker& make_worker) {
  require_fp32(attention.qkv, attention.out);
  std::vector<int> roots;
  for (int token = 0; token < attention.out.rows; token = attention.mask.ends[token]) roots.push_back(token);
#pragma omp parallel
  {
    auto worker = make_worker();
#pragma omp for schedule(dynamic)
    for (int64_t task = 0; task < std::ssize(roots) * attention.heads; ++task) {
      const int root = roots[task / attention.heads];
      const int end = attention.mask.ends[root];
      for (int first = root; first < end; first += kQueries)
        worker(Block{attention, static_cast<int>(task % attention.heads), root, first,
                     std::min(kQueries, end - first)});
    }
  }
}

struct ForwardWorker {
  std::vector<float> memory;

  [[gnu::flatten]] void operator()(const Block& block) {
    const Attention& attention = block.attention;
    const Tensor weights = block.scores(memory);
    for (int row = 0; row < block.count; ++row) {
      float* weight = weights.row(row);
      const float largest = max_row(weight, weights.cols);
      const float sum =
          sum_row(weights.cols, [=](int j) { return weight[j] = fast_exp(weight[j] - largest); });
      attention.log_sums[attention.index(block.head, block.first + row)] = largest + std::log(sum);
      const DropoutRow mask = attention.dropout_row(block.head, block.first + row);
      write_row(weight, weights.cols, false, [=, root = block.root, inverse = 1.0F / sum](int j) {
        return weight[j] * inverse * mask.key_factor(root + j);
      });
    }
    multiply_serially({.a = weights,
                       .b = block.of_keys(attention.qkv, Attention::kValues),
                       .out = block.of_queries(attention.out)});
  }
};

struct BackwardWorker {
  const AttentionGradients& d;
  std::vector<float> weight_memory = {};
  std::vector<float> slope_memory = {};

  [[gnu::flatten]] void operator()(const Block& block) {
    const Attention& attention = block.attention;
    const Tensor dout = block.of_queries(d.out);
    const Tensor weights = block.scores(weight_memory);
    const Tensor slopes = block.scratch(slope_memory);
    multiply_serially({.a = dout,
                       .b = block.of_keys(attention.qkv, Attention::kValues),
                       .out = slopes,
                       .transpose_b = true});
    for (int row = 0; row < block.count; ++row) {
      const int query = block.first + row;
      const float delta = sum_row(
          dout.cols,
          [a = dout.row(row), b = block.of_queries(attention.out).row(row)](int i) { return a[i] * b[i]; });
      const float log_sum = attention.log_sums[attention.index(block.head, query)];
      const DropoutRow mask = attention.dropout_row(block.head, query);
      float* weight = weights.row(row);
      float* slope = slopes.row(row);
      write_row(slope, slopes.cols, false, [=, root = block.root, scale = attention.scale](int j) {
        const float probability = fast_exp(weight[j] - log_sum);
        weight[j] = probability * mask.key_factor(root + j);
        return (weight[j] * slope[j] - probability * delta) * scale;
      });
      for (const auto part : {Attention::kKeys, Attention::kValues})
        std::fill_n(attention.slice(d.qkv, block.head, part).row(query), dout.cols, 0.0F);
    }
    multiply_serially(
        {.a = slopes, .b = block.of_keys(attention.qkv, Attention::kKeys), .out = block.of_queries(d.qkv)});
    multiply_serially({.a = slopes,
                       .b = block.of_queries(attention.qkv),
                       .out = block.of_keys(d.qkv, Attention::kKeys),
                       .transpose_a = true,
                       .accumulate = true});
    multiply_serially({.a = weights,
                       .b = dout,
                       .out = block.of_keys(d.qkv, Attention::kValues),
                       .transpose_a = true,
                       .accumulate = true});
  }
};

}  // namespace

void attention(const Attention& attention) {
  for_each_block(attention, [] { return ForwardWorker{}; });
}

void attention_backward(const Attention& attention, const AttentionGradients& gradients) {
  for_each_block(attention, [&] { return BackwardWorker{gradients}; });
}

}  // namespace throng::cpu

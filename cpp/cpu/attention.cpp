// A thread takes one head of one tree, and goes through it in blocks of queries. A vector holds one number
// for each of many queries, so a softmax needs no sums across it. The keys that a block can see pass by in
// runs whose scores stay in the first-level cache, and the backward pass computes those again.
#include "cpu/attention.hpp"

#include <cfloat>

#include "cpu/rows.hpp"
#include "cpu/vectors.hpp"

namespace throng::cpu {
namespace {

constexpr int kRunKeys = 96;

/// What a thread keeps from one tree to the next.
struct Scratch {
  std::vector<int> keys;
  std::vector<float> keys_and_values;
  std::vector<float> memory;
};

/// Arrays called "across" are [head width][kQueries], and those of a run are [keys][kQueries].
template <class Width>
class HeadOfTree {
 public:
  HeadOfTree(const Attention& attention, int head, int root, Scratch& scratch)
      : attention_(attention),
        head_(head),
        root_(root),
        end_(attention.mask.ends[root]),
        width_(attention.head_width()),
        padded_(round_up(width_, kQueries)),
        queries_(attention.slice(attention.qkv, head)),
        out_(attention.slice(attention.out, head)),
        scratch_(scratch) {
    scratch.keys.clear();
    // In `qkv` a head's rows lie so far apart that they would fight over a few sets of the cache.
    const int64_t size = int64_t{end_ - root_} * width_;
    keys_ = aligned_scratch(scratch.keys_and_values, 2 * size);
    values_ = keys_ + size;
    for (int row = root_; row < end_; ++row) {
      std::copy_n(attention.slice(attention.qkv, head, Attention::kKeys).row(row), width_,
                  keys_ + offset(row));
      std::copy_n(attention.slice(attention.qkv, head, Attention::kValues).row(row), width_,
                  values_ + offset(row));
    }
  }

  void forward() {
    float* queries = aligned_scratch(scratch_.memory, 2 * kQueries * width_);
    float* outs = queries + kQueries * width_;
    for (first_ = root_; first_ < end_; first_ += kQueries) {
      begin_block();
      lay_across(queries_, attention_.scale, queries);
      std::fill_n(outs, kQueries * width_, 0.0F);
      alignas(64) float largest[kQueries];
      alignas(64) float sums[kQueries] = {};
      std::fill_n(largest, kQueries, -FLT_MAX);
      for_each_run([&](std::span<const int> run) {
        alignas(64) float weights[kRunKeys * kQueries];
        dot_rows(keys_, run, queries, weights);
        extend_softmax(run, weights, largest, sums, outs);
        if (attention_.dropout.active()) drop(run, weights);
        mix_rows(values_, run, weights, outs);
      });
      for (int i = 0; i < width_; ++i) for_each_query([&](int q) { outs[i * kQueries + q] /= sums[q]; });
      lay_back(outs, out_);
      for (int q = 0; q < count(); ++q)
        attention_.log_sums[attention_.index(head_, first_ + q)] = largest[q] + std::log(sums[q]);
    }
  }

  void backward(const AttentionGradients& d) {
    const Tensor dout = attention_.slice(d.out, head_);
    const int64_t block = int64_t{kQueries} * padded_;
    const int64_t tree = int64_t{end_ - root_} * padded_;
    float* queries = aligned_scratch(scratch_.memory, 5 * block + 2 * tree);
    float* douts = queries + block;
    float* dqueries = douts + block;
    float* query_rows = dqueries + block;
    float* dout_rows = query_rows + block;
    float* dkeys = dout_rows + block;
    float* dvalues = dkeys + tree;
    std::fill(query_rows, dvalues + tree, 0.0F);
    for (first_ = root_; first_ < end_; first_ += kQueries) {
      begin_block();
      lay_across(queries_, attention_.scale, queries);
      lay_across(dout, 1, douts);
      std::fill_n(dqueries, block, 0.0F);
      alignas(64) float log_sums[kQueries] = {};
      alignas(64) float deltas[kQueries] = {};
      for (int q = 0; q < count(); ++q) {
        const float* slope = dout.row(first_ + q);
        log_sums[q] = attention_.log_sums[attention_.index(head_, first_ + q)];
        fetch_ahead(dout, q);
        fetch_ahead(out_, q);
        deltas[q] = sum_row(width_, [slope, out = out_.row(first_ + q)](int i) { return slope[i] * out[i]; });
        std::copy_n(queries_.row(first_ + q), width_, query_rows + q * padded_);
        std::copy_n(slope, width_, dout_rows + q * padded_);
      }
      for_each_run([&](std::span<const int> run) {
        alignas(64) float weights[kRunKeys * kQueries];
        alignas(64) float slopes[kRunKeys * kQueries];
        dot_rows(keys_, run, queries, weights);
        dot_rows(values_, run, douts, slopes);
        if (attention_.dropout.active()) {
          differentiate<true>(run, log_sums, deltas, weights, slopes);
        } else {
          differentiate<false>(run, log_sums, deltas, weights, slopes);
        }
        mix_rows(keys_, run, slopes, dqueries);
        add_to_keys(run, slopes, query_rows, dkeys);
        add_to_keys(run, weights, dout_rows, dvalues);
      });
      lay_back(dqueries, attention_.slice(d.qkv, head_));
    }
    for (int row = root_; row < end_; ++row) {
      const int64_t from = int64_t{row - root_} * padded_;
      std::copy_n(dkeys + from, width_, attention_.slice(d.qkv, head_, Attention::kKeys).row(row));
      std::copy_n(dvalues + from, width_, attention_.slice(d.qkv, head_, Attention::kValues).row(row));
    }
  }

 private:
  static constexpr int kLanes = Width::kLanes;
  static constexpr int kQueries = 2 * kLanes;
  static constexpr int kBlockRows = kLanes / 2;  // Their sums take half of the registers.

  template <class Body>
  static void for_each_query(const Body& body) {
#pragma omp simd
    for (int q = 0; q < kQueries; ++q) body(q);
  }

  template <class Body>
  void for_each_run(const Body& body) const {
    const std::span<const int> keys = scratch_.keys;
    for (size_t at = 0; at < keys.size(); at += kRunKeys)
      body(keys.subspan(at, std::min<size_t>(kRunKeys, keys.size() - at)));
  }

  [[nodiscard]] int64_t offset(int key) const { return int64_t{key - root_} * width_; }
  [[nodiscard]] int count() const { return std::min(kQueries, end_ - first_); }

  /// Branches that have ended leave the list of keys for good.
  void begin_block() {
    std::erase_if(scratch_.keys, [&](int key) { return attention_.mask.ends[key] <= first_; });
    for (int q = 0; q < count(); ++q) {
      scratch_.keys.push_back(first_ + q);
      dropout_ = attention_.dropout_row(head_, first_ + q);
      dropout_keys_[q] = dropout_.key;
      fetch_ahead(queries_, q);
    }
  }

  /// Asks for a row of the next block. A head's rows lie too far apart for the processor to foresee them.
  void fetch_ahead(const Tensor& rows, int q) const {
    const float* row = rows.row(std::min(first_ + kQueries + q, end_ - 1));
    for (int i = 0; i < width_; i += kLineFloats) __builtin_prefetch(row + i, 0, 2);
  }

  /// Whether a key is seen, as a function of the query's place in the block.
  [[nodiscard]] auto seen(int key) const {
    return [from = key - first_, reach = static_cast<uint32_t>(attention_.mask.ends[key] - key)](int q) {
      return static_cast<uint32_t>(q - from) < reach;
    };
  }

  [[nodiscard]] auto dropout_of(int key) const {
    return [key, keys = dropout_keys_, row = dropout_](int q) {
      return DropoutRow{keys[q], row.threshold, row.scale}.key_factor(key);
    };
  }

  void lay_across(const Tensor& from, float scale, float* across) const {
    if (count() < kQueries) std::fill_n(across, kQueries * width_, 0.0F);
    for (int q = 0; q < count(); ++q) {
      const float* row = from.row(first_ + q);
      for (int i = 0; i < width_; ++i) across[i * kQueries + q] = row[i] * scale;
    }
  }

  void lay_back(const float* across, const Tensor& to) const {
    for (int q = 0; q < count(); ++q) {
      float* row = to.row(first_ + q);
      for (int i = 0; i < width_; ++i) row[i] = across[i * kQueries + q];
    }
  }

  /// products[k][q] = rows[run[k]] · across[][q]
  void dot_rows(const float* rows, std::span<const int> run, const float* across, float* products) const {
    for_each_block<kBlockRows>(static_cast<int>(run.size()), [&](int first, auto size) {
      const float* starts[size];
      for (int k = 0; k < size; ++k) starts[k] = rows + offset(run[first + k]);
      SumBlock<Width, size, 2> block;
      for (int64_t i = 0; i < width_; ++i) {
        block.add([&](int k) { return starts[k][i]; },
                  [&](int vector) { return across + i * kQueries + vector * kLanes; });
      }
      block.store([&](int k, int vector) { return products + (first + k) * kQueries + vector * kLanes; });
    });
  }

  /// across[][q] += weights[k][q] * rows[run[k]] over all k.
  void mix_rows(const float* rows, std::span<const int> run, const float* weights, float* across) const {
    for_each_block<kBlockRows>(width_, [&](int first, auto size) {
      const auto place = [&](int i, int vector) { return across + (first + i) * kQueries + vector * kLanes; };
      SumBlock<Width, size, 2> block;
      block.load(place);
      for (size_t k = 0; k < run.size(); ++k) {
        const float* row = rows + offset(run[k]) + first;
        block.add([&](int i) { return row[i]; },
                  [&](int vector) { return weights + k * kQueries + vector * kLanes; });
      }
      block.store(place);
    });
  }

  /// sums[run[k]] += weights[k][q] * rows[q] over all q. Both have rows of `padded_`.
  void add_to_keys(std::span<const int> run, const float* weights, const float* rows, float* sums) const {
    for (int column = 0; column < padded_; column += kQueries) {
      for_each_block<kBlockRows>(static_cast<int>(run.size()), [&](int first, auto size) {
        const auto place = [&](int k, int vector) {
          return sums + int64_t{run[first + k] - root_} * padded_ + column + vector * kLanes;
        };
        const float* factors = weights + first * kQueries;
        SumBlock<Width, size, 2> block;
        block.load(place);
        for (int64_t q = 0; q < count(); ++q) {
          block.add([&](int k) { return factors[k * kQueries + q]; },
                    [&](int vector) { return rows + q * padded_ + column + vector * kLanes; });
        }
        block.store(place);
      });
    }
  }

  /// Turns scores into weights relative to the largest so far, and scales what earlier runs have summed.
  void extend_softmax(std::span<const int> run, float* scores, float* largest, float* sums,
                      float* outs) const {
    alignas(64) float shrink[kQueries];
    std::copy_n(largest, kQueries, shrink);
    for (size_t k = 0; k < run.size(); ++k) {
      for_each_query([=, score = scores + k * kQueries, is_seen = seen(run[k])](int q) {
        const float given = score[q];
        const float masked = is_seen(q) ? given : -INFINITY;
        const float before = largest[q];
        score[q] = masked;
        largest[q] = masked > before ? masked : before;
      });
    }
    for_each_query([&](int q) { sums[q] *= shrink[q] = fast_exp(shrink[q] - largest[q]); });
    for (int i = 0; i < width_; ++i) for_each_query([&](int q) { outs[i * kQueries + q] *= shrink[q]; });
    for (size_t k = 0; k < run.size(); ++k) {
      for_each_query([=, score = scores + k * kQueries](int q) {
        sums[q] += score[q] = fast_exp(score[q] - largest[q]);
      });
    }
  }

  void drop(std::span<const int> run, float* weights) const {
    for (size_t k = 0; k < run.size(); ++k) {
      for_each_query(
          [weight = weights + k * kQueries, factor = dropout_of(run[k])](int q) { weight[q] *= factor(q); });
    }
  }

  /// Turns scores into weights, and the weights' gradients into those of the scores.
  template <bool kDropout>
  void differentiate(std::span<const int> run, const float* log_sums, const float* deltas, float* weights,
                     float* slopes) const {
    for (size_t k = 0; k < run.size(); ++k) {
      for_each_query([=, weight = weights + k * kQueries, slope = slopes + k * kQueries,
                      is_seen = seen(run[k]), factor = dropout_of(run[k]), scale = attention_.scale](int q) {
        const float gap = weight[q] - log_sums[q];
        const float probability = fast_exp(is_seen(q) ? gap : -INFINITY);
        const float kept = kDropout ? probability * factor(q) : probability;
        weight[q] = kept;
        slope[q] = (kept * slope[q] - probability * deltas[q]) * scale;
      });
    }
  }

  const Attention& attention_;
  int head_;
  int root_;
  int end_;
  int width_;
  int padded_;
  Tensor queries_, out_;
  float* keys_ = nullptr;
  float* values_ = nullptr;
  Scratch& scratch_;
  int first_ = 0;
  DropoutRow dropout_;
  uint32_t dropout_keys_[kQueries] = {};
};

/// The largest trees go first, so that threads end together.
template <class Body>
void for_each_head_of_tree(const Attention& attention, const Body& body) {
  require_fp32(attention.qkv, attention.out);
  const int32_t* ends = attention.mask.ends;
  std::vector<int> roots;
  for (int token = 0; token < attention.out.rows; token = ends[token]) roots.push_back(token);
  std::ranges::sort(roots, {}, [&](int root) { return root - ends[root]; });
#pragma omp parallel for schedule(dynamic)
  for (int64_t task = 0; task < std::ssize(roots) * attention.heads; ++task) {
    thread_local Scratch scratch;
    with_vectors([&]<class Width>(Width) {
      body(HeadOfTree<Width>(attention, task % attention.heads, roots[task / attention.heads], scratch));
    });
  }
}

}  // namespace

void attention(const Attention& attention) {
  for_each_head_of_tree(attention, [](auto work) { work.forward(); });
}

void attention_backward(const Attention& attention, const AttentionGradients& gradients) {
  for_each_head_of_tree(attention, [&](auto work) { work.backward(gradients); });
}

}  // namespace throng::cpu

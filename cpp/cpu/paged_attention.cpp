// A thread takes one head of one tile, whose rows share each load of keys and values.
#include "cpu/paged_attention.hpp"

#include <vector>

#include "cpu/rows.hpp"
#include "cpu/vectors.hpp"

namespace throng::cpu {
namespace {

using namespace decode;

constexpr int kBlockRows = 6;
constexpr int kBlockVectors = 2;

struct HeadOfTile {
  const PagedAttention& attention;
  const Tile& tile;
  const int32_t* pages;
  int head;
  float* weights;  ///< [tile.rows][stride]
  int stride;

  [[nodiscard]] int width() const { return attention.cache.head_width; }
  [[nodiscard]] const float* keys_of(int page) const {
    return static_cast<const float*>(attention.cache.data) + attention.cache.keys_of(pages[page], head);
  }

  /// Whole pages are scored, with whatever they hold past the last token.
  template <class Width, int kRows>
  void score(int first) const {
    const int length = tile.position + first + kRows;
    const int last_page = (length - 1) / kPageTokens;
    const float* queries = attention.queries.row(tile.row + first) + head * width();
    const int64_t query_stride = attention.queries.stride;
    const int values = attention.cache.block();
    constexpr int kStep = kBlockVectors * Width::kLanes;
    const auto keys_at = [&](int position) {
      return keys_of(std::min(position / kPageTokens, last_page)) + position % kPageTokens;
    };
    for (int position = 0; position < length; position += kStep) {
      const float* keys[] = {keys_at(position), keys_at(position + Width::kLanes)};
      const float* ahead[] = {keys_at(position + kStep), keys_at(position + kStep + Width::kLanes)};
      SumBlock<Width, kRows, kBlockVectors> block;
      for (int i = 0; i < width(); ++i) {
        block.add([&](int row) { return queries[row * query_stride + i]; },
                  [&](int vector) { return keys[vector] + i * kPageTokens; });
        if (first > 0) continue;
        // Pages lie anywhere, and the processor would not foresee them.
        for (int vector = 0; vector < kBlockVectors; ++vector) {
          __builtin_prefetch(ahead[vector] + i * kPageTokens);
          __builtin_prefetch(keys[vector] + values + i * kPageTokens, 0, 2);
        }
      }
      block.store([&](int row, int vector) {
        return weights + (first + row) * stride + position + vector * Width::kLanes;
      });
    }
  }

  /// Leaves zeros up to the end of the tile.
  void softmax(int row) const {
    float* weight = weights + row * stride;
    const int length = tile.position + row + 1;
    const int padded = round_up(length, kPageTokens);
    const float scale = attention.scale;
    std::fill_n(weight + length, kPageTokens, -INFINITY);
    const float largest = max_row(weight, padded);
    const float inverse =
        1 / sum_row(padded, [=](int i) { return weight[i] = fast_exp((weight[i] - largest) * scale); });
    write_row(weight, padded, false, [=](int i) { return weight[i] * inverse; });
    std::fill_n(weight + length, kTileRows, 0.0F);
  }

  /// The last vectors of a head overlap, where its width is no multiple of theirs.
  template <class Width, int kRows>
  void mix(int first) const {
    const int length = tile.position + first + kRows;
    const int last_column = width() - Width::kLanes;
    for (int column = 0; column < width(); column += kBlockVectors * Width::kLanes) {
      const int columns[] = {std::min(column, last_column), std::min(column + Width::kLanes, last_column)};
      SumBlock<Width, kRows, kBlockVectors> block;
      for (int start = 0; start < length; start += kPageTokens) {
        const float* value = keys_of(start / kPageTokens) + attention.cache.block();
        for (int at = start; at < std::min(start + kPageTokens, length); ++at, value += width()) {
          block.add([&](int row) { return weights[(first + row) * stride + at]; },
                    [&](int vector) { return value + columns[vector]; });
        }
      }
      block.store([&](int row, int vector) {
        return attention.out.row(tile.row + first + row) + head * width() + columns[vector];
      });
    }
  }

  template <class Width>
  void run() const {
    for_each_block<kBlockRows>(tile.rows, [&](int first, auto rows) { score<Width, rows>(first); });
    for (int row = 0; row < tile.rows; ++row) softmax(row);
    if (width() >= Width::kLanes) {
      for_each_block<kBlockRows>(tile.rows, [&](int first, auto rows) { mix<Width, rows>(first); });
    } else {
      for (int row = 0; row < tile.rows; ++row) mix<VectorWidth<1>, 1>(row);
    }
  }
};

}  // namespace

void store_keys_and_values(const State& state, const Tensor& qkv, const KeyValues& cache) {
  const int width = cache.head_width;
  for_each_row(state.progress->planned.rows, qkv.cols, [&](int64_t row) {
    const int cell = state.row_cells[row];
    const int token = cell % kPageTokens;
    for (int head = 0; head < cache.heads; ++head) {
      const float* key = qkv.row(row) + (cache.heads + head) * width;
      float* keys = cache.flat().row(0) + cache.keys_of(cell / kPageTokens, head);
      for (int i = 0; i < width; ++i) keys[i * kPageTokens + token] = key[i];
      std::copy_n(key + cache.heads * width, width, keys + cache.block() + token * width);
    }
  });
}

void attend(const State& state, const PagedAttention& attention) {
  const int heads = attention.cache.heads;
  const int count = state.progress->planned.tiles * heads;
  const int stride = (state.pages_a_seat + 3) * kPageTokens;
#pragma omp parallel if (int64_t{count} * attention.cache.head_width >= 512)
  {
    thread_local std::vector<float> memory;
    float* weights = aligned_scratch(memory, kTileRows * stride);
#pragma omp for schedule(dynamic, 4)
    for (int item = 0; item < count; ++item) {
      const Tile& tile = state.tiles[item / heads];
      const HeadOfTile work{attention, tile, state.pages_of(tile.seat), item % heads, weights, stride};
      with_vectors([work]<class Width>(Width) { work.run<Width>(); });
    }
  }
}

}  // namespace throng::cpu

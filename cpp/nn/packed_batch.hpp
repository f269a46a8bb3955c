// Token sequences and trees laid end to end, with no padding between them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace throng {

struct PackedBatch {
  /// Appends tokens and returns the row of the last. They start a new tree or, given a `parent` row, continue
  /// from it; they then see that row and its ancestors, and no other branch. Trees are built depth first: the
  /// parent is the last row added or one of its ancestors.
  ///
  /// `weights` is empty or has the loss weight of each token. A token of weight zero is not predicted, and
  /// nor is the first of a tree.
  int add(std::span<const int32_t> ids, std::span<const float> weights = {}, int parent = -1);

  [[nodiscard]] int64_t size() const { return std::ssize(tokens); }

  // For each row. `roots` and `ends` are those of `AttentionMask`.
  std::vector<int32_t> tokens;
  std::vector<int32_t> positions;
  std::vector<int32_t> parents;
  std::vector<int32_t> roots;
  std::vector<int32_t> ends;

  // For each prediction, in the order added: the row that makes it, the token predicted, and its weight.
  std::vector<int32_t> sources;
  std::vector<int32_t> targets;
  std::vector<float> target_weights;
};

}  // namespace throng

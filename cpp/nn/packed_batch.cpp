#include "nn/packed_batch.hpp"

#include "core/error.hpp"

namespace throng {

int PackedBatch::add(std::span<const int32_t> ids, std::span<const float> weights, int parent) {
  require(weights.empty() || weights.size() == ids.size(), "{} tokens have {} weights", ids.size(),
          weights.size());
  require(parent == -1 || (parent >= 0 && parent < size() && ends[parent] == size()),
          "row {} cannot be a parent: it is not the last row or one of its ancestors", parent);
  const auto end = static_cast<int32_t>(tokens.size() + ids.size());
  for (int ancestor = parent; ancestor >= 0; ancestor = parents[ancestor]) ends[ancestor] = end;
  for (size_t i = 0; i < ids.size(); ++i) {
    const auto row = static_cast<int32_t>(size());
    tokens.push_back(ids[i]);
    positions.push_back(parent < 0 ? 0 : positions[parent] + 1);
    roots.push_back(parent < 0 ? row : roots[parent]);
    parents.push_back(parent);
    ends.push_back(end);
    if (parent >= 0 && !weights.empty() && weights[i] != 0) {
      sources.push_back(parent);
      targets.push_back(ids[i]);
      target_weights.push_back(weights[i]);
    }
    parent = row;
  }
  return parent;
}

}  // namespace throng

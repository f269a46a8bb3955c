#include "core/error.hpp"
#include "text/bpe.hpp"

namespace throng {

std::vector<int32_t> BpeTokenizer::prune(std::span<const int32_t> used) {
  std::vector<std::vector<int32_t>> parts(size());
  const auto result_of = [&](int32_t left, int32_t right) {
    return merges_.at(pair_key(left, right)).merged;
  };
  for (const auto& [left, right] : merge_list_) {
    for (const int32_t part : {left, right}) parts[result_of(left, right)].push_back(part);
  }
  std::vector<int32_t> pending(used.begin(), used.end());
  for (const int32_t id : byte_ids_) {
    if (id >= 0) pending.push_back(id);
  }
  for (const auto& group : added_) {
    for (const Added& added : group) pending.push_back(added.id);
  }
  std::vector<bool> keep(size());
  while (!pending.empty()) {
    const int32_t id = pending.back();
    pending.pop_back();
    require(id >= 0 && id < size(), "the token {} lies outside the vocabulary of {}", id, size());
    if (!keep[id]) pending.insert(pending.end(), parts[id].begin(), parts[id].end());
    keep[id] = true;
  }

  std::vector<int32_t> kept;
  std::vector<int32_t> new_ids(size(), -1);
  std::vector<std::string> vocabulary;
  int base_size = 0;
  for (int32_t id = 0; id < size(); ++id) {
    if (!keep[id]) continue;
    new_ids[id] = static_cast<int32_t>(kept.size());
    kept.push_back(id);
    vocabulary.push_back(tokens_[id]);
    if (id < base_size_) ++base_size;
  }
  std::vector<std::pair<int32_t, int32_t>> merges;
  for (const auto& [left, right] : merge_list_) {
    if (keep[result_of(left, right)]) merges.emplace_back(new_ids[left], new_ids[right]);
  }
  BpeTokenizer pruned(std::move(vocabulary), std::move(merges));
  pruned.base_size_ = base_size;
  pruned.prefix_space_ = prefix_space_;
  for (const auto& group : added_) {
    for (const Added& added : group) pruned.index_added({added.token, new_ids[added.id]});
  }
  *this = std::move(pruned);
  return kept;
}

}  // namespace throng

#include "rlhf/reply_batch.hpp"

#include <numeric>

#include "core/error.hpp"

namespace throng::rlhf {

ReplyBatch::ReplyBatch(std::span<const Exchange> exchanges) : starts{0}, last_rows(exchanges.size()) {
  std::vector<Tokens> whole;
  for (const auto& [prompt, reply] : exchanges) {
    require(!prompt.empty() && !reply.empty(), "a prompt and its reply need a token each");
    Tokens& tokens = whole.emplace_back(prompt.begin(), prompt.end());
    tokens.insert(tokens.end(), reply.begin(), reply.end());
    packed.targets.insert(packed.targets.end(), reply.begin(), reply.end());
    starts.push_back(static_cast<int32_t>(packed.targets.size()));
  }
  packed.sources.resize(tokens());
  packed.target_weights.assign(tokens(), 1);

  // Sorted sequences are the leaves of their trie, depth first.
  std::vector<size_t> order(whole.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](size_t a, size_t b) { return whole[a] < whole[b]; });
  std::vector<int32_t> rows;
  size_t previous = 0;
  for (const size_t index : order) {
    const Tokens& sequence = whole[index];
    const size_t prompt = exchanges[index].prompt.size();
    size_t shared = std::ranges::mismatch(sequence, whole[previous]).in1 - sequence.begin();
    // Attention goes over a whole tree, so dialogues that merely open alike are cheaper apart.
    if (rows.empty() || shared < std::min(prompt, exchanges[previous].prompt.size())) shared = 0;
    rows.resize(sequence.size());
    std::iota(rows.begin() + static_cast<ptrdiff_t>(shared), rows.end(), packed.size());
    packed.add(TokenSpan(sequence).subspan(shared), {}, shared > 0 ? rows[shared - 1] : -1);
    std::copy_n(&rows[prompt - 1], sequence.size() - prompt, &packed.sources[starts[index]]);
    last_rows[index] = rows.back();
    previous = index;
  }
}

}  // namespace throng::rlhf

#include "cpu/pick_token.hpp"

#include <algorithm>
#include <vector>

#include "cpu/rows.hpp"
#include "nn/decode/sampling.hpp"

namespace throng::cpu {
namespace {

using decode::Distribution;

uint64_t total_weight(std::span<const float> logits, const Distribution distribution) {
  const size_t count = logits.size();
  uint64_t total = 0;
#pragma omp simd reduction(+ : total)
  for (size_t i = 0; i < count; ++i) total += distribution.weight(logits[i]);
  return total;
}

/// Narrows the distribution to its top-k and then its top-p.
void cut(std::span<const float> logits, const Sampling& sampling, Distribution& distribution) {
  const bool by_count = sampling.top_k > 0 && sampling.top_k < std::ssize(logits);
  if (!by_count && sampling.top_p == 1) return;
  std::vector<float> best(logits.begin(), logits.end());
  if (by_count) {
    std::nth_element(best.begin(), best.begin() + sampling.top_k - 1, best.end(), std::greater());
    distribution.cutoff = distribution.rank(best[sampling.top_k - 1]);
    std::erase_if(best, [&](float logit) { return distribution.rank(logit) > distribution.cutoff; });
  }
  if (sampling.top_p == 1) return;
  const uint64_t wanted = decode::nucleus_weight(sampling.top_p, total_weight(best, distribution));
  std::ranges::make_heap(best);
  for (uint64_t kept = 0; (kept += distribution.weight(best.front())) < wanted; best.pop_back())
    std::ranges::pop_heap(best);
  distribution.cutoff = distribution.rank(best.front());
}

bool complete(std::span<const float> logits, decode::Pick& pick) {
  const float* values = logits.data();
  if (!std::isfinite(sum_row(std::ssize(logits), [=](int i) { return values[i]; }))) {
    pick.token = 0;
    return false;
  }
  const float largest = max_row(values, std::ssize(logits));
  if (pick.sampling.temperature == 0) {
    if (pick.token < 0)
      pick.token = static_cast<int32_t>(std::ranges::find(logits, largest) - logits.begin());
    const float sum = sum_row(std::ssize(logits), [=](int i) { return fast_exp(values[i] - largest); });
    pick.log_prob = logits[pick.token] - largest - std::log(sum);
    return true;
  }
  Distribution distribution{largest, pick.sampling.temperature};
  cut(logits, pick.sampling, distribution);
  const uint64_t total = total_weight(logits, distribution);
  if (pick.token < 0) {
    uint64_t place = decode::draw_below(pick.key, total);
    size_t token = 0;
    // Whole runs are passed over first, as their sums vectorise.
    for (const size_t run : {256, 16, 1}) {
      for (;; token += run) {
        const uint64_t weight =
            total_weight(logits.subspan(token, std::min(run, logits.size() - token)), distribution);
        if (weight > place) break;
        place -= weight;
      }
    }
    pick.token = static_cast<int32_t>(token);
  }
  pick.log_prob = distribution.log_prob(logits[pick.token], total);
  return true;
}

}  // namespace

bool complete_pick(std::span<const float> logits, decode::Pick& pick) {
  bool finite = false;
  with_vectors([&](auto) { finite = complete(logits, pick); });
  return finite;
}

}  // namespace throng::cpu

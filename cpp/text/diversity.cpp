#include "text/diversity.hpp"

#include <cmath>

namespace throng {
namespace {

double ratio(int64_t part, int64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

void Diversity::add(std::span<const int32_t> tokens) {
  ++utterances_;
  for (size_t n = 1; n <= kLongestGram; ++n) {
    for (size_t first = 0; first + n <= tokens.size(); ++first) {
      const auto gram = tokens.subspan(first, n);
      ++counts_[n - 1][{gram.begin(), gram.end()}];
      ++totals_[n - 1];
    }
  }
}

double Diversity::mean_length() const { return ratio(totals_[0], utterances_); }

double Diversity::distinct(int n) const { return 100 * ratio(std::ssize(counts_.at(n - 1)), totals_[n - 1]); }

double Diversity::entropy(int n) const {
  double sum = 0;
  for (const auto& entry : counts_.at(n - 1)) {
    const double share = ratio(entry.second, totals_[n - 1]);
    sum -= share * std::log(share);
  }
  return sum;
}

}  // namespace throng

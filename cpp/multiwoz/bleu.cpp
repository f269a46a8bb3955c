#include "multiwoz/bleu.hpp"

#include <cmath>

#include "multiwoz/strings.hpp"

namespace throng::multiwoz {
namespace {

double from_log_precisions(const BleuCounts& counts, double sum) {
  const double shortfall =
      1 - static_cast<double>(counts.reference_length) / static_cast<double>(counts.total[0]);
  return 100 * std::exp(std::min(shortfall, 0.0) + sum / BleuCounts::kOrders);
}

}  // namespace

void BleuCounts::add(std::string_view hypothesis, std::string_view reference) {
  const auto said = word_views(hypothesis);
  const auto wanted = word_views(reference);
  reference_length += std::ssize(wanted);
  // Each n-gram takes the first equal one of the reference that is still free, which clips the counts.
  std::vector<uint8_t> taken(wanted.size());
  for (size_t i = 0; i < said.size(); ++i) {
    const size_t orders = std::min<size_t>(kOrders, said.size() - i);
    for (size_t n = 0; n < orders; ++n) ++total[n];
    unsigned found = 0;
    for (size_t j = 0; j < wanted.size(); ++j) {
      for (size_t n = 0; n < orders && j + n < wanted.size() && said[i + n] == wanted[j + n]; ++n) {
        const unsigned order = 1U << n;
        if (((found | taken[j]) & order) != 0) continue;
        found |= order;
        taken[j] |= order;
        ++matched[n];
      }
    }
  }
}

BleuCounts& BleuCounts::operator+=(const BleuCounts& other) {
  for (int n = 0; n < kOrders; ++n) {
    matched[n] += other.matched[n];
    total[n] += other.total[n];
  }
  reference_length += other.reference_length;
  return *this;
}

double BleuCounts::sacrebleu() const {
  if (matched[0] == 0 || total[kOrders - 1] == 0) return 0;
  double sum = 0;
  double stand_in = 1;
  for (int n = 0; n < kOrders; ++n) {
    if (matched[n] == 0) stand_in /= 2;
    sum += std::log((matched[n] == 0 ? stand_in : static_cast<double>(matched[n])) /
                    static_cast<double>(total[n]));
  }
  return from_log_precisions(*this, sum);
}

double BleuCounts::damd() const {
  constexpr double kTiny = 1e-7;
  if (total[0] == 0) return 0;
  double sum = 0;
  for (int n = 0; n < kOrders; ++n) {
    sum += std::log(static_cast<double>(matched[n]) / (static_cast<double>(total[n]) + kTiny) + kTiny);
  }
  return from_log_precisions(*this, sum);
}

std::string spaced_13a(std::string_view text) {
  static const Slots markup{
      {"<skipped>", ""}, {"&quot;", "\""}, {"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}};
  static const Rewrite rules[] = {{"", Regex(R"([{-~\[-`!-&(-+:-@/])"), " $0 "},
                                  {"", Regex("([^0-9])([.,])"), "$1 $2 "},
                                  {"", Regex("([.,])([^0-9])"), " $1 $2"},
                                  {"-", Regex("([0-9])-"), "$1 - "}};
  std::string result = " " + std::string(text) + " ";
  for (const auto& [from, to] : markup) substitute(result, from, to);
  rewrite(result, rules);
  return result;
}

}  // namespace throng::multiwoz

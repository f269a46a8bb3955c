#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <string_view>

#include "bench/bench.hpp"

namespace throng::bench {
namespace {

/// Rates that well-tuned code reaches, a little under the data sheets' peaks. fp32 uses no tensor cores.
struct Peak {
  std::string_view name;
  double bytes;
  double bf16_flops;
  double fp32_flops;
};

constexpr std::array kPeaks = {
    Peak{"H100 80GB HBM3", 3.0e12, 800e12, 60e12}, Peak{"NVIDIA H200", 4.3e12, 800e12, 60e12},
    Peak{"A100-SXM4-80GB", 1.8e12, 280e12, 19e12}, Peak{"A100-SXM4-40GB", 1.4e12, 280e12, 19e12}};

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace

Timing time_burst(Backend& backend, const std::function<void()>& call, int calls) {
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t cpu_start = std::clock();
  for (int i = 0; i < calls; ++i) call();
  backend.synchronize();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return {elapsed.count() / calls, static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC / calls};
}

Timing time_calls(const Context& context, const std::function<void()>& call) {
  constexpr int kBursts = 5;
  const Phase phase(context.backend, "timing");
  time_burst(context.backend, call, 1);
  const Timing once = time_burst(context.backend, call, 1);
  if (once.seconds >= context.seconds) return once;
  const auto calls = static_cast<int>(std::clamp(context.seconds / kBursts / once.seconds, 1.0, 1e6));
  std::vector<double> seconds;
  std::vector<double> cpu_seconds;
  for (int burst = 0; burst < kBursts; ++burst) {
    const Timing timing = time_burst(context.backend, call, calls);
    seconds.push_back(timing.seconds);
    cpu_seconds.push_back(timing.cpu_seconds);
  }
  return {median(seconds), median(cpu_seconds)};
}

std::optional<double> floor_seconds(const std::string& hardware, DType dtype, const Cost& cost) {
  for (const Peak& peak : kPeaks) {
    if (hardware.ends_with(peak.name) && cost.flops + cost.bytes > 0)
      return cost.bytes / peak.bytes +
             cost.flops / (dtype == DType::kBf16 ? peak.bf16_flops : peak.fp32_flops);
  }
  return std::nullopt;
}

}  // namespace throng::bench

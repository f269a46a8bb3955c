// Environments that a caller steps, from C++ and then through the Python package.
#include <algorithm>

#include "bench/bench.hpp"
#include "experiments/task_choice.hpp"

namespace throng::bench {
namespace {

/// The policy does no work, so that only stepping is timed: it takes these actions in turn.
constexpr int kCycle = 3;
/// Of all environments together, before the check and the timing. They fill the act classifier's cache.
constexpr int kFirstSteps = 400000;

class Stepping {
 public:
  Stepping(const Context& context, const std::string& task, int count)
      : backend_(context.backend),
        environments_(open_environments({std::shared_ptr<void>(), &backend_},
                                        {.task = task, .data = context.data}, {}, {count})) {
    const outside::Spaces& spaces = environments_->spaces();
    const int width = spaces.several_actions ? static_cast<int>(spaces.actions.size()) : 1;
    for (int turn = 0; turn < kCycle; ++turn) {
      std::vector<uint8_t> values(static_cast<size_t>(count) * width, spaces.several_actions ? 0 : turn);
      for (int index = 0; spaces.several_actions && index < count; ++index)
        values[static_cast<size_t>(index) * width + (index + turn) % width] = 1;
      const Buffer<uint8_t>& array = arrays_.emplace_back(backend_, values);
      actions_.push_back({{array.data(), outside::Element::kByte}, {count}, backend_.device()});
      if (spaces.several_actions) actions_.back().shape.push_back(width);
    }
    frame_ = environments_->reset(0);
  }

  void step() { frame_ = environments_->step(actions_[steps_++ % kCycle]); }

  /// What the script must find too.
  double observed() {
    std::vector<float> values(static_cast<size_t>(frame_.shape.environments) * frame_.shape.observations);
    backend_.download(values.data(), frame_.observations, values.size() * sizeof(float));
    double sum = 0;
    for (const float value : values) sum += value;
    return sum;
  }

 private:
  Backend& backend_;
  std::unique_ptr<outside::VectorEnvironment> environments_;
  std::vector<Buffer<uint8_t>> arrays_;
  std::vector<outside::Actions> actions_;
  outside::Frame frame_;
  int64_t steps_ = 0;
};

Measurement measure(const Context& context, const std::string& task, int count) {
  Measurement result{
      .label = fmt::format("{} at once", count), .work = static_cast<double>(count), .unit = "steps"};
  const int steps = std::max(kFirstSteps / std::max(count, 1), 12);
  double observed = 0;
  {
    Stepping stepping(context, task, count);
    for (int step = 0; step < steps; ++step) stepping.step();
    observed = stepping.observed();
    require(observed >= count, "{} observations add up to only {}", count, observed);
    result.timing = time_calls(context, [&] { stepping.step(); });
  }
  result.check =
      fmt::format("after {} steps the observations add up to {}, as they must in Python", steps, observed);
  result.baselines = script_baselines(context, "stepping_python.py",
                                      {"--task", task, "--environments", std::to_string(count), "--steps",
                                       std::to_string(steps), "--sum", fmt::format("{}", observed)});
  return result;
}

}  // namespace

void add_stepping_benchmarks(std::vector<Benchmark>& list) {
  for (const std::string task : {"restaurant", "multiwoz"}) {
    list.push_back(
        {task + "_steps", "a step of many vector environments, and of one, from C++ and from Python",
         "environments=65536", "", [task](const Context& context) {
           const auto many = static_cast<int>(std::min<int64_t>(context.sizes["environments"], INT32_MAX));
           return std::vector{measure(context, task, many), measure(context, task, 1)};
         }});
  }
}

}  // namespace throng::bench

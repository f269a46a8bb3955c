// The benchmarks of `throng bench`. Each checks its answer, failing if it is wrong, and then times it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bench/sizes.hpp"
#include "core/tensor.hpp"
#include "data/json.hpp"

namespace throng::bench {

struct Context {
  Backend& backend;
  DType dtype;
  Sizes sizes;
  Path data;             ///< The folder of corpora.
  double seconds = 1.0;  ///< About how long to spend on each timing.
  bool scripts = true;   ///< Whether to run the baselines that are Python scripts.
};

/// For one call. Processor time covers all threads, and stays meaningful on a busy machine.
struct Timing {
  double seconds = 0;
  double cpu_seconds = 0;
};

/// The least that any implementation must do in one call.
struct Cost {
  double flops = 0;
  double bytes = 0;
};

/// Another implementation of the same work.
struct Baseline {
  std::string name;
  Timing timing = {};
  std::string obstacle = {};  ///< Why it could not run; empty if it did.
};

struct Measurement {
  std::string label = {};  ///< Tells apart the measurements of one benchmark.
  std::string check = {};  ///< What was checked, and what was found.
  Timing timing = {};
  double work = 1;  ///< How many `unit` one call does.
  std::string unit = "calls";
  Cost cost = {};  ///< Zero where there is no floor.
  std::vector<Baseline> baselines = {};
  std::vector<std::pair<std::string, double>> figures = {};  ///< Anything else, such as memory.
};

struct Benchmark {
  std::string name;
  std::string summary;
  std::string sizes;      ///< The defaults on a GPU, as `Sizes` reads them.
  std::string cpu_sizes;  ///< Changes to them on the CPU.
  std::function<std::vector<Measurement>(const Context&)> run;
};

/// Every case of bench/cases.hpp, then the whole loops.
std::vector<Benchmark> benchmarks();

/// The mean time of `calls` calls, with no warm-up, waiting for the device at the end.
Timing time_burst(Backend& backend, const std::function<void()>& call, int calls);

/// The median time of `call` after a warm-up, waiting for the device. Short calls are timed in bursts.
Timing time_calls(const Context& context, const std::function<void()>& call);

/// Runs `benchmarks/SCRIPT --device D --dtype T --shape SIZES --seconds S --data DIR ARGUMENTS...` with
/// `THRONG_PYTHON`, else `python3`. Each line that it prints is a JSON object with `name` and either
/// `seconds` (and `cpu_seconds`) for one call or `obstacle`. A script that fails becomes one baseline with an
/// obstacle.
std::vector<Baseline> script_baselines(const Context& context, const std::string& script,
                                       const std::vector<std::string>& arguments = {});

/// The cost at the hardware's attainable rates; nothing for unknown hardware or a cost of zero.
std::optional<double> floor_seconds(const std::string& hardware, DType dtype, const Cost& cost);

std::string describe(const Benchmark& benchmark, const Context& context, const Measurement& measurement);
Json to_json(const Benchmark& benchmark, const Context& context, const Measurement& measurement);

}  // namespace throng::bench

#include "bench/bench.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/common.hpp"
#include "core/error.hpp"

namespace throng::cli {
namespace {

struct BenchOptions {
  CommonOptions common;
  std::string name;
  std::vector<std::string> shape;
  std::string dtype = "auto";
  double seconds = 1.0;
  bool no_scripts = false;
  bool list = false;
};

void list_benchmarks(bool as_json) {
  Json json = Json::object();
  for (const bench::Benchmark& benchmark : bench::benchmarks()) {
    json[benchmark.name] = {{"summary", benchmark.summary}, {"shape", benchmark.sizes}};
    if (!as_json) fmt::print("{:<22}{} ({})\n", benchmark.name, benchmark.summary, benchmark.sizes);
  }
  if (as_json) fmt::print("{}\n", json.dump());
}

void run_benchmarks(const BenchOptions& options) {
  std::vector<bench::Benchmark> chosen = bench::benchmarks();
  if (!options.name.empty()) std::erase_if(chosen, [&](const auto& one) { return one.name != options.name; });
  require(!chosen.empty(), "there is no benchmark named \"{}\": see `throng bench --list`", options.name);
  require(options.shape.empty() || !options.name.empty(), "--shape needs the name of a benchmark before it");
  const auto backend = options.common.open_backend();
  Json json = {{"device", device_name(backend->device())},
               {"hardware", backend->description()},
               {"results", Json::array()}};
  std::vector<std::string> failed;
  for (const bench::Benchmark& benchmark : chosen) {
    bench::Sizes sizes =
        bench::Sizes(benchmark.sizes).with(backend->device() == Device::kCpu ? benchmark.cpu_sizes : "");
    for (const std::string& change : options.shape) sizes = sizes.with(change);
    const bench::Context context{*backend,        choose_dtype(options.dtype, backend->device()),
                                 sizes,           options.common.data_folder(),
                                 options.seconds, !options.no_scripts};
    try {
      const Phase phase(*backend, benchmark.name.c_str());
      for (const bench::Measurement& measurement : benchmark.run(context)) {
        fmt::print(options.common.json ? stderr : stdout, "{}", describe(benchmark, context, measurement));
        json["results"].push_back(to_json(benchmark, context, measurement));
      }
    } catch (const Error& error) {
      if (chosen.size() == 1) throw;
      fmt::print(stderr, "{} failed: {}\n", benchmark.name, error.what());
      failed.push_back(benchmark.name);
    }
    std::fflush(stdout);
  }
  if (options.common.json) fmt::print("{}\n", json.dump());
  require(failed.empty(), "these benchmarks failed: {}", fmt::join(failed, ", "));
}

}  // namespace

void add_bench_command(CLI::App& app) {
  const auto options = std::make_shared<BenchOptions>();
  CLI::App* command =
      app.add_subcommand("bench", "Check, then time, a kernel or a whole loop beside its baselines");
  command->add_option("name", options->name, "The benchmark; all of them without it");
  command->add_option("--shape", options->shape, "Changes to its sizes, as rows=4096,cols=768");
  command->add_option("--dtype", options->dtype, "auto, fp32 or bf16")->capture_default_str();
  command->add_option("--seconds", options->seconds, "About how long each timing takes")
      ->check(CLI::Range(0.0, 3600.0))
      ->capture_default_str();
  command->add_flag("--no-scripts", options->no_scripts, "Leave out the baselines that are Python scripts");
  command->add_flag("--list", options->list, "List the benchmarks and their sizes");
  options->common.add_to(*command);
  command->callback(
      [options] { options->list ? list_benchmarks(options->common.json) : run_benchmarks(*options); });
}

}  // namespace throng::cli

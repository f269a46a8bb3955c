#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/common.hpp"
#include "experiments/experiment.hpp"
#include "experiments/reports.hpp"
#include "report/folder.hpp"

namespace throng::cli {
namespace {

struct RunOptions : CommonOptions {
  std::string config;
  std::vector<std::string> overrides;
  std::string out;
  bool resume = false;
};

void run(const RunOptions& options) {
  Settings config = Settings::load(options.config);
  for (const std::string& assignment : options.overrides) config.assign(assignment);
  const auto backend = options.open_backend();
  const auto experiment = make_experiment(config);
  experiment->prepare(*backend, options.data_folder());
  RunFolder folder(options.out, config.resolved(), options.resume);
  if (!folder.finished()) experiment->run(*backend, folder);
  const StoredRun stored(folder.path());
  const Path report = report_file(folder.path());
  if (!exists(report)) write_report(report_of(stored), folder.path());
  fmt::print("{}\n", options.json ? stored.results().dump() : summary_of(stored));
  fmt::print(stderr, "report: {}\n", report.string());
}

}  // namespace

void add_run_command(CLI::App& app) {
  const auto options = std::make_shared<RunOptions>();
  CLI::App& command = *app.add_subcommand("run", "Run an experiment");
  command.add_option("config", options->config, "A TOML config")->required();
  command.add_option("overrides", options->overrides, "Settings that replace the config's, as KEY=VALUE");
  command.add_option("--out", options->out, "The run folder; it is never overwritten")->required();
  command.add_flag("--resume", options->resume, "Go on with the run in that folder");
  options->add_to(command);
  command.callback([options] { run(*options); });
}

}  // namespace throng::cli

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/common.hpp"
#include "core/error.hpp"
#include "experiments/launch.hpp"
#include "experiments/reports.hpp"
#include "report/folder.hpp"

namespace throng::cli {
namespace {

struct RunOptions : CommonOptions {
  RunRequest request;
  bool dry = false;
};

void run(RunOptions& options) {
  options.request.data = options.data_folder();
  if (options.dry) {
    const Json plan = dry_run(*options.open_backend(), options.request);
    return fmt::print("{}\n", options.json ? plan.dump() : dry_run_summary(plan));
  }
  require(!options.request.out.empty(), "--out is required, unless this is a --dry-run");
  const StoredRun stored = launch(*options.open_backend(), options.request);
  fmt::print("{}\n", options.json ? stored.results().dump() : summary_of(stored));
  fmt::print(stderr, "report: {}\n", report_file(stored.folder()).string());
}

}  // namespace

void add_run_command(CLI::App& app) {
  const auto options = std::make_shared<RunOptions>();
  CLI::App& command = *app.add_subcommand("run", "Run an experiment");
  command
      .add_option("config", options->request.config,
                  "A TOML config, or the name of a shipped one, such as quickstart")
      ->required();
  command.add_option("overrides", options->request.overrides,
                     "Settings that replace the config's, as KEY=VALUE, or to sweep as KEY.sweep=A,B,C, "
                     "KEY.sweep=linear:FROM:TO:POINTS or KEY.sweep=log:FROM:TO:POINTS");
  command.add_option("--out", options->request.out, "The run folder; it is never overwritten");
  command.add_flag("--resume", options->request.resume, "Go on with the run in that folder");
  command.add_flag("--dry-run", options->dry, "Only list the stages, and the memory that they need");
  options->add_to(command);
  command.callback([options] { run(*options); });
}

}  // namespace throng::cli

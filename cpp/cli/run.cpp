#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/common.hpp"
#include "experiments/launch.hpp"
#include "experiments/reports.hpp"
#include "report/folder.hpp"

namespace throng::cli {
namespace {

struct RunOptions : CommonOptions {
  RunRequest request;
};

void run(RunOptions& options) {
  options.request.data = options.data_folder();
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
                     "Settings that replace the config's, as KEY=VALUE");
  command.add_option("--out", options->request.out, "The run folder; it is never overwritten")->required();
  command.add_flag("--resume", options->request.resume, "Go on with the run in that folder");
  options->add_to(command);
  command.callback([options] { run(*options); });
}

}  // namespace throng::cli

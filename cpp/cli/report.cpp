#include <nlohmann/json.hpp>

#include "cli/common.hpp"
#include "core/error.hpp"
#include "experiments/comparison.hpp"
#include "experiments/reports.hpp"
#include "experiments/run_folder.hpp"
#include "report/folder.hpp"

namespace throng::cli {
namespace {

struct ReportOptions : CommonOptions {
  std::vector<std::string> runs;
  std::string out;
};

Path destination(const std::vector<StoredRun>& runs, const std::string& chosen) {
  const StoredRun& first = runs.front();
  const bool rebuilding = runs.size() == 1 && first.is_whole();
  Path folder = chosen;
  if (chosen.empty() && runs.size() > 1) {
    folder = "comparison";
  } else if (chosen.empty()) {
    folder =
        rebuilding ? first.folder() : first.folder() / (first.results_file().stem().string() + "-report");
  }
  const bool holds_a_run = exists(folder / RunFolder::kConfig) && exists(folder / RunFolder::kMetrics);
  const bool holds_its_report = exists(folder / RunFolder::kResults) && exists(report_file(folder));
  require(!(holds_a_run || holds_its_report) || (rebuilding && equivalent(folder, first.folder())),
          "{} is a run folder, and keeps its own report: choose another --out", folder.string());
  return folder;
}

void report(const ReportOptions& options) {
  const std::vector<StoredRun> runs(options.runs.begin(), options.runs.end());
  const Path folder = destination(runs, options.out);
  const auto [page, summary] =
      runs.size() > 1 ? compare_runs(runs) : Comparison{report_of(runs.front()), summary_of(runs.front())};
  write_report(page, folder);
  Json written = {{"report", report_file(folder).string()}, {"exports", Json::array()}};
  for (const auto& [name, contents] : page.exports()) written["exports"].push_back((folder / name).string());
  fmt::print("{}\n", options.json ? written.dump(-1, ' ', false, Json::error_handler_t::replace) : summary);
  fmt::print(stderr, "report: {}\n", report_file(folder).string());
}

}  // namespace

void add_report_command(CLI::App& app) {
  const auto options = std::make_shared<ReportOptions>();
  CLI::App& command = *app.add_subcommand("report", "Rebuild a run's report, or compare runs");
  command.add_option("runs", options->runs, "Run folders or results files")->required();
  command.add_option("--out", options->out,
                     "Where to write; else the run's folder, or `comparison` for several");
  options->add_to(command);
  command.callback([options] { report(*options); });
}

}  // namespace throng::cli

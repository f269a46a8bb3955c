#include <algorithm>
#include <nlohmann/json.hpp>

#include "chat/study_report.hpp"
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

void publish(const ReportPage& page, const std::string& summary, const Path& folder, bool json) {
  write_report(page, folder);
  Json written = {{"report", report_file(folder).string()}, {"exports", Json::array()}};
  for (const auto& [name, contents] : page.exports()) written["exports"].push_back((folder / name).string());
  fmt::print("{}\n", json ? written.dump(-1, ' ', false, Json::error_handler_t::replace) : summary);
  fmt::print(stderr, "report: {}\n", report_file(folder).string());
}

void report_study(const ReportOptions& options) {
  require(options.runs.size() == 1, "a study's folder is reported by itself, and cannot be compared");
  const Path own = options.runs.front();
  const Path folder = options.out.empty() ? own : Path(options.out);
  require(!exists(folder / RunFolder::kConfig),
          "{} is a run folder, and keeps its own report: choose another --out", folder.string());
  const auto [page, summary] = chat::report_of(chat::Study(own));
  publish(page, summary, folder, options.json);
}

void report(const ReportOptions& options) {
  if (std::ranges::any_of(options.runs, chat::Study::is_in)) return report_study(options);
  const std::vector<StoredRun> runs(options.runs.begin(), options.runs.end());
  const Path folder = destination(runs, options.out);
  const auto [page, summary] =
      runs.size() > 1 ? compare_runs(runs) : Comparison{report_of(runs.front()), summary_of(runs.front())};
  publish(page, summary, folder, options.json);
}

}  // namespace

void add_report_command(CLI::App& app) {
  const auto options = std::make_shared<ReportOptions>();
  CLI::App& command = *app.add_subcommand("report", "Rebuild a run's report, compare runs, or total a study");
  command.add_option("runs", options->runs, "Run folders or results files, or a study's folder")->required();
  command.add_option("--out", options->out,
                     "Where to write; else the run's folder, or `comparison` for several");
  options->add_to(command);
  command.callback([options] { report(*options); });
}

}  // namespace throng::cli

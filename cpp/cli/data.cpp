// `throng data fetch`: downloads corpora and models.
#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/common.hpp"
#include "core/error.hpp"
#include "data/corpora.hpp"
#include "data/hub.hpp"
#include "data/json.hpp"

namespace throng::cli {
namespace {

/// MultiWOZ comes first, so that its download is reported under its own name.
const std::vector<std::string> kNames{"multiwoz21", "multiwoz-eval", "convlab2", "restaurant", "distilgpt2"};

/// Names each download on standard error, and on a terminal keeps its count of bytes up to date.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { erase(); }

  void update(const std::string& url, int64_t received, int64_t total) {
    if (url != url_) {
      url_ = url;
      erase();
      fmt::print(stderr, "downloading {}\n", url);
    }
    if (!terminal_ || Clock::now() < next_) return;
    next_ = Clock::now() + std::chrono::milliseconds(200);
    erase();
    fmt::print(stderr, "  {}{} MB", megabytes(received), total > 0 ? " of " + megabytes(total) : "");
  }

 private:
  using Clock = std::chrono::steady_clock;

  static std::string megabytes(int64_t bytes) {
    return fmt::format("{:.1f}", static_cast<double>(bytes) / 1e6);
  }
  void erase() const {
    if (terminal_) std::fputs("\r\x1b[K", stderr);
  }

  bool terminal_ = isatty(STDERR_FILENO) != 0;
  std::string url_;
  Clock::time_point next_;
};

const char* outcome_name(FetchOutcome outcome) {
  switch (outcome) {
    case FetchOutcome::kPresent:
      return "present";
    case FetchOutcome::kDownloaded:
      return "downloaded";
    case FetchOutcome::kReplaced:
      return "replaced";
    case FetchOutcome::kKept:
      break;
  }
  return "kept";
}

std::vector<FetchedFile> fetch(const std::string& name, const CommonOptions& options) {
  ProgressLine line;
  const auto progress = std::bind_front(&ProgressLine::update, &line);
  if (name == "distilgpt2") return fetch_model(distilgpt2(), progress);
  const Path folder = options.data_folder();
  try {
    if (name == "multiwoz-eval") return fetch_corpus(multiwoz_eval_files(), folder, progress);
    if (name == "convlab2") return fetch_corpus(convlab2_files(), folder, progress);
    return fetch_corpus(name == "restaurant" ? restaurant_files() : multiwoz21_files(), folder, progress);
  } catch (const Error& error) {
    fail("{}\nFiles that you get another way go in {}; docs/data.md has the layout.", error.what(),
         folder.string());
  }
}

void print_summary(const std::string& name, const std::vector<FetchedFile>& files) {
  std::map<FetchOutcome, int> counts;
  for (const FetchedFile& file : files) ++counts[file.outcome];
  std::string summary;
  for (const auto& [outcome, count] : counts) summary += fmt::format("{} {}, ", count, outcome_name(outcome));
  fmt::print("{}: {}in {}\n", name, summary, files.front().path.parent_path().string());
  for (const auto& [path, outcome] : files) {
    if (outcome == FetchOutcome::kReplaced) fmt::print("  {} differed from the pinned file\n", path.string());
    if (outcome == FetchOutcome::kKept) {
      fmt::print("  {} is not the official edition, so scores may differ; move it away to get that\n",
                 path.string());
    }
  }
  std::fflush(stdout);
}

void fetch_all(const std::vector<std::string>& names, const CommonOptions& options) {
  Json report = Json::object();
  for (const std::string& name : names) {
    const std::vector<FetchedFile> files = fetch(name, options);
    if (!options.json) print_summary(name, files);
    for (const auto& [path, outcome] : files) report[name][path.string()] = outcome_name(outcome);
  }
  if (options.json) fmt::print("{}\n", report.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace

void add_data_command(CLI::App& app) {
  struct Options {
    CommonOptions common;
    std::vector<std::string> names;
  };
  const auto options = std::make_shared<Options>();
  CLI::App* data = app.add_subcommand("data", "Manage corpora and pretrained models")->require_subcommand(1);
  CLI::App* command = data->add_subcommand("fetch", "Download what is missing, and verify all of it");
  command->add_option("name", options->names, "What to fetch; by default everything")
      ->check(CLI::IsMember(kNames));
  options->common.add_to(*command);
  command->callback(
      [options] { fetch_all(options->names.empty() ? kNames : options->names, options->common); });
  add_prepare_command(*data);
}

}  // namespace throng::cli

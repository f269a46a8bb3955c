#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "cli/chat.hpp"
#include "cli/common.hpp"
#include "core/version.hpp"
#include "experiments/interrupt.hpp"

namespace {

int dispatch(int argc, char** argv) {
  CLI::App app("Trains task-oriented dialogue systems against crowds of simulated users.", "throng");
  app.set_version_flag("--version", throng::version());
  app.require_subcommand(1);
  throng::cli::add_run_command(app);
  throng::cli::add_eval_command(app);
  throng::cli::add_task_command(app);
  throng::cli::add_chat_command(app);
  throng::cli::add_report_command(app);
  throng::cli::add_predict_command(app);
  throng::cli::add_score_command(app);
  throng::cli::add_data_command(app);
  throng::cli::add_generate_command(app);
  throng::cli::add_bench_command(app);
  CLI11_PARSE(app, argc, argv);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return dispatch(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "throng: %s\n", error.what());
    constexpr int kInterrupted = 130;  // What a shell reports after Ctrl-C.
    return dynamic_cast<const throng::Interrupted*>(&error) != nullptr ? kInterrupted : 1;
  }
}

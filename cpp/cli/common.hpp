// What the subcommands share. Each has its own file, with an `add_*_command` that `main` calls.
#pragma once

#include <CLI/App.hpp>
#include <memory>

#include "core/backend.hpp"
#include "data/files.hpp"

namespace throng::cli {

struct CommonOptions {
  std::string device = "auto";
  std::string data;
  bool json = false;

  /// Adds `--device`, `--data` and `--json`.
  void add_to(CLI::App& command);
  /// Says on standard error which device it chose.
  [[nodiscard]] std::unique_ptr<Backend> open_backend() const;
  [[nodiscard]] Path data_folder() const;
};

void add_data_command(CLI::App& app);
void add_prepare_command(CLI::App& data);
void add_score_command(CLI::App& app);
void add_predict_command(CLI::App& app);
void add_generate_command(CLI::App& app);

void add_bench_command(CLI::App& app);
void add_run_command(CLI::App& app);
void add_eval_command(CLI::App& app);
void add_task_command(CLI::App& app);
void add_report_command(CLI::App& app);

}  // namespace throng::cli

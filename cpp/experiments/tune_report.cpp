#include "experiments/tune_report.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

namespace throng {
namespace {

constexpr const char* kModels[] = {"first", "best", "last"};

ReportTable losses(const Json& results) {
  ReportTable table{"", {"Model", "Step", "Validation loss", "Perplexity"}};
  table.note =
      "The best and last models are Hugging Face folders under checkpoints/. The validation texts chose "
      "the best.";
  for (const char* name : kModels) {
    const double loss = results.at(name).at("validation_loss");
    table.rows.push_back({name, results.at(name).at("step").dump(), fmt::format("{:.4f}", loss),
                          fmt::format("{:.2f}", std::exp(loss))});
  }
  return table;
}

}  // namespace

ReportPage tune_report(const StoredRun& run) {
  ReportPage page("Tuning a language model");
  page.table("losses", losses(run.results()));
  for (const Chart& chart : tune_curves(run)) page.figure("loss", draw_curves(chart));
  return page;
}

std::string tune_summary(const Json& results) { return table_text(losses(results)); }

std::vector<Measure> tune_measures(const Json& results) {
  std::vector<Measure> measures;
  const auto add = [&](const std::string& name, const Json& value, int decimals = 0) {
    measures.push_back({name, {{0}, {value.get<double>()}}, decimals});
  };
  for (const char* name : kModels)
    add(fmt::format("validation loss, {} model", name), results.at(name).at("validation_loss"), 4);
  add("step of the best model", results.at("best").at("step"));
  add("parameters", results.at("parameters"));
  add("tokens trained on", results.at("tokens"));
  return measures;
}

std::vector<Chart> tune_curves(const StoredRun& run) {
  if (!run.is_whole()) return {};
  Chart chart{"Loss", "step", "nats a token", {{"training", {}, {}}, {"validation", {}, {}}}};
  run.for_each_metric([&](const Json& line) {
    Series& series = chart.series[line.contains("loss") ? 0 : 1];
    series.x.push_back(line.at("step"));
    series.y.push_back(line.at(line.contains("loss") ? "loss" : "validation_loss"));
  });
  return {chart};
}

}  // namespace throng

#include "experiments/sweep.hpp"

#include <nlohmann/json.hpp>

#include "core/version.hpp"
#include "experiments/forecast.hpp"
#include "experiments/interrupt.hpp"
#include "experiments/reports.hpp"
#include "experiments/sweep_report.hpp"
#include "report/folder.hpp"

namespace throng {
namespace {

using Causes = std::map<int, std::string>;  ///< Of failure, by point.

void check_inputs(Backend& backend, const Points& points, const Points::Group& group) {
  points.blame(group.front(), [&] {
    for (const ForecastStage& stage :
         points.experiment(group)->forecast(backend, points.request().data).stages) {
      const size_t needed = stage.state == StageState::kCached ? 0 : stage.device_bytes.value_or(0);
      require(needed <= backend.free_memory(),
              "\"{}\" is too big for memory: it needs {} MB, and {} MB are free", stage.name, needed >> 20,
              backend.free_memory() >> 20);
    }
  });
}

/// Returns why it failed, or nothing.
std::optional<std::string> attempt(Backend& backend, const Points& points, const Points::Group& group) {
  const std::string& first = points.all()[group.front()].name;
  fmt::print(stderr, "point {}{}\n", first,
             group.size() > 1 ? fmt::format(" and {} more, as one population", group.size() - 1) : "");
  try {
    points.run(backend, group);
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    fmt::print(stderr, "failed: {}\n", error.what());
    return error.what();
  }
  if (InterruptGuard::requested()) throw Interrupted();
  return {};
}

void run_group(Backend& backend, const Points& points, const Points::Group& group, Causes& failures) {
  const auto cause = attempt(backend, points, group);
  if (!cause) return;
  // One diverging run stops its whole population. Each point goes on alone from its last save.
  for (const int point : group) {
    if (points.all()[point].finished()) continue;
    if (const auto own = group.size() > 1 ? attempt(backend, points, {point}) : cause) failures[point] = *own;
  }
}

Json entry_of(const Points::Point& point) {
  Json entry = {{"name", point.name}, {"settings", Json::object()}, {"measures", Json::object()}};
  for (const Sweep::Choice& choice : point.choices)
    entry["settings"][choice.key] = parse_json(choice.json, choice.key);
  if (!point.finished()) return entry;
  const StoredRun run(point.folder);
  if (!exists(report_file(point.folder))) write_report(report_of(run), point.folder);
  for (const Measure& measure : digest_of(run).measures) {
    const Interval interval = measure.by_seed.interval();
    entry["measures"][measure.name] = {{"mean", interval.mean},
                                       {"low", interval.low},
                                       {"high", interval.high},
                                       {"decimals", measure.decimals}};
  }
  return entry;
}

}  // namespace

void run_sweep(Backend& backend, const Points& points) {
  points.check_folders();
  if (exists(points.request().out / RunFolder::kResults)) return;
  const std::vector<Points::Group> groups = points.groups(points.unfinished());
  for (const Points::Group& group : groups) check_inputs(backend, points, group);
  RunFolder folder(points.request().out, points.config(), points.request().resume);

  Causes failures;
  for (const Points::Group& group : groups) run_group(backend, points, group, failures);
  Json results = {{"format", kSweepResultsFormat}, {"experiment", "sweep"}, {"version", version()}};
  for (const Points::Point& point : points.all()) results["points"].push_back(entry_of(point));
  for (const auto& [point, cause] : failures) results["points"][point]["failure"] = cause;
  if (failures.empty()) {
    folder.finish(results);
    return write_report(report_of(StoredRun(folder.path())), folder.path());
  }
  write_report(sweep_page(results, folder.path()), folder.path());
  const auto& [point, cause] = *failures.begin();
  fail("{} of {} points failed, and --resume tries them again; {} has the others. Point {}: {}",
       failures.size(), points.all().size(), report_file(folder.path()).string(), points.all()[point].name,
       cause);
}

}  // namespace throng

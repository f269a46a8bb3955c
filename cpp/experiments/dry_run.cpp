#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "core/peak_memory.hpp"
#include "experiments/forecast.hpp"
#include "experiments/points.hpp"
#include "report/printable.hpp"
#include "report/text_table.hpp"

namespace throng {
namespace {

constexpr const char* kStateNames[] = {"to do", "started", "cached", "finished"};

size_t resident_bytes() {
  malloc_trim(0);
  size_t mapped = 0;
  size_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

/// Such as "0-3, 7".
std::string spans_of(const Json& points) {
  std::string text;
  for (size_t i = 0; i < points.size(); ++i) {
    const int point = points[i];
    const bool follows = i > 0 && points[i - 1] == point - 1;
    const bool leads = i + 1 < points.size() && points[i + 1] == point + 1;
    if (!follows) text += fmt::format("{}{}", text.empty() ? "" : ", ", point);
    if (follows && !leads) text += fmt::format("-{}", point);
  }
  return text;
}

std::string megabytes(const Json& bytes) {
  constexpr size_t kMegabyte = 1 << 20;
  return bytes.is_null() ? "" : std::to_string((bytes.get<size_t>() + kMegabyte - 1) / kMegabyte);
}

void add_stages(Backend& backend, const Points& points, const Points::Group& group, Json& stages) {
  const auto experiment = points.experiment(group);
  const Forecast forecast = experiment->forecast(backend, points.request().data);
  const size_t inputs = resident_bytes();
  const bool started = std::ranges::any_of(group, [&](int point) {
    const Path& folder = points.all()[point].folder;
    return !folder.empty() && exists(folder / RunFolder::kState);
  });
  for (const ForecastStage& stage : forecast.stages) {
    StageState state = stage.state;
    if (state == StageState::kInFolder) state = started ? StageState::kStarted : StageState::kToDo;
    Json entry = {{"points", group},
                  {"name", stage.name},
                  {"state", kStateNames[static_cast<int>(state)]},
                  {"device_bytes", nullptr},
                  {"host_bytes", nullptr}};
    if (state != StageState::kCached && stage.device_bytes) {
      entry["device_bytes"] = *stage.device_bytes;
      entry["host_bytes"] =
          inputs + stage.host_bytes + (backend.device() == Device::kCpu ? *stage.device_bytes : 0);
    }
    stages.push_back(std::move(entry));
  }
}

}  // namespace

Json dry_run(Backend& backend, const RunRequest& request) {
  const Points points(request);
  points.check_folders();
  // A finished sweep stays so, even if its points have been cleared away.
  const bool over = !request.out.empty() && exists(request.out / RunFolder::kResults);
  Json names = Json::array();
  Json finished = Json::array();
  for (const Points::Point& point : points.all()) {
    if (over || point.finished()) finished.push_back(names.size());
    names.push_back(point.name);
  }
  Json stages = Json::array();
  if (!finished.empty()) {
    stages.push_back({{"points", finished},
                      {"name", "all stages"},
                      {"state", kStateNames[static_cast<int>(StageState::kFinished)]},
                      {"device_bytes", nullptr},
                      {"host_bytes", nullptr}});
  }
  for (const Points::Group& group : points.groups(over ? Points::Group() : points.unfinished()))
    points.blame(group.front(), [&] { add_stages(backend, points, group, stages); });

  const auto host = make_backend(Device::kCpu);
  size_t device_bytes = 0;
  size_t host_bytes = peak_memory(*host);  // Of reading the inputs.
  for (const Json& stage : stages) {
    if (stage.at("device_bytes").is_null()) continue;
    device_bytes = std::max(device_bytes, stage.at("device_bytes").get<size_t>());
    host_bytes = std::max(host_bytes, stage.at("host_bytes").get<size_t>());
  }
  const size_t free_on_host = host->free_memory() + resident_bytes();
  return {{"device", device_name(backend.device())},
          {"points", points.is_sweep() ? names : Json::array()},
          {"stages", stages},
          {"device_bytes", device_bytes},
          {"host_bytes", host_bytes},
          {"free_device_bytes", backend.free_memory()},
          {"free_host_bytes", free_on_host},
          {"fits", device_bytes <= backend.free_memory() && host_bytes <= free_on_host}};
}

std::string dry_run_summary(const Json& plan) {
  const bool sweep = !plan.at("points").empty();
  const bool gpu = plan.at("device") != "cpu";
  const auto row_of = [&](const std::string& points, const std::string& name, const std::string& state,
                          const std::string& device, const std::string& host) {
    TableRow row{name, state, host};
    if (gpu) row.insert(row.end() - 1, device);
    if (sweep) row.insert(row.begin(), points);
    return row;
  };
  std::vector<TableRow> rows;
  int64_t left = 0;
  for (const Json& stage : plan.at("stages")) {
    rows.push_back(row_of(spans_of(stage.at("points")), stage.at("name"), stage.at("state"),
                          megabytes(stage.at("device_bytes")), megabytes(stage.at("host_bytes"))));
    left += stage.at("state") == "to do" || stage.at("state") == "started" ? 1 : 0;
  }
  std::string text;
  for (const Json& name : plan.at("points")) text += fmt::format("point {}\n", name.get<std::string>());
  text += (sweep ? "\n" : "") + text_table(row_of("Points", "Stage", "State", "GPU MB", "Host MB"), rows);
  text += fmt::format("\n{} to run.", counted(left, "stage"));
  if (gpu)
    text += fmt::format(" GPU memory: about {} MB, of {} MB free.", megabytes(plan.at("device_bytes")),
                        megabytes(plan.at("free_device_bytes")));
  text += fmt::format(" Host memory: about {} MB, of {} MB free.", megabytes(plan.at("host_bytes")),
                      megabytes(plan.at("free_host_bytes")));
  return printable(text + (plan.at("fits").get<bool>() ? "" : " It does not fit."));
}

}  // namespace throng

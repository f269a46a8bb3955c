// Baselines read from scripts, and measurements written as text and JSON.
#include <sys/wait.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <sstream>

#include "bench/bench.hpp"
#include "core/error.hpp"
#include "data/shipped.hpp"

namespace throng::bench {
namespace {

std::string shell_word(const std::string& text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "' ";
}

/// The exit status and standard output of a command. Its standard error passes through.
std::pair<int, std::string> run_command(const std::vector<std::string>& words) {
  std::string command;
  for (const std::string& word : words) command += shell_word(word);
  FILE* pipe = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor): every word is quoted
  require(pipe != nullptr, "cannot start {}", words.front());
  std::string output;
  std::array<char, 4096> block{};
  while (const size_t count = std::fread(block.data(), 1, block.size(), pipe))
    output.append(block.data(), count);
  const int status = pclose(pipe);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, output};
}

std::string duration_text(double seconds) {
  if (seconds >= 1) return fmt::format("{:.3f} s", seconds);
  return seconds >= 1e-3 ? fmt::format("{:.3f} ms", seconds * 1e3) : fmt::format("{:.2f} us", seconds * 1e6);
}

std::string timing_text(const Context& context, const Timing& timing, const Measurement& measurement) {
  const double rate = measurement.work / timing.seconds;
  std::string text = fmt::format("{}, {:.{}f} {}/s", duration_text(timing.seconds), rate, rate < 100 ? 2 : 0,
                                 measurement.unit);
  if (context.backend.device() == Device::kCpu && timing.cpu_seconds > 0)
    text += fmt::format(", {} of CPU time", duration_text(timing.cpu_seconds));
  return text;
}

Json timing_json(const Timing& timing, double work) {
  return {{"seconds", timing.seconds}, {"cpu_seconds", timing.cpu_seconds}, {"rate", work / timing.seconds}};
}

}  // namespace

std::vector<Baseline> script_baselines(const Context& context, const std::string& script,
                                       const std::vector<std::string>& arguments) {
  if (!context.scripts) return {};
  const char* chosen = std::getenv("THRONG_PYTHON");
  const std::string python = chosen != nullptr ? chosen : "python3";
  std::vector<std::string> words = {python,      shipped_folder() / "benchmarks" / script,
                                    "--device",  device_name(context.backend.device()),
                                    "--dtype",   dtype_name(context.dtype),
                                    "--shape",   context.sizes.text(),
                                    "--seconds", std::to_string(context.seconds),
                                    "--data",    context.data};
  words.insert(words.end(), arguments.begin(), arguments.end());
  const auto [status, output] = run_command(words);
  std::vector<Baseline> baselines;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with('{')) continue;
    const Json entry = parse_json(line, "the output of " + script);
    baselines.push_back({entry.value("name", script),
                         {entry.value("seconds", 0.0), entry.value("cpu_seconds", 0.0)},
                         entry.value("obstacle", entry.contains("seconds") ? "" : "it gave no time")});
  }
  if (status != 0) {
    baselines.push_back(
        {script,
         {},
         fmt::format("{} ended with status {}; THRONG_PYTHON names a Python with PyTorch", python, status)});
  }
  return baselines;
}

std::string describe(const Benchmark& benchmark, const Context& context, const Measurement& measurement) {
  std::string text = fmt::format("{}{}{} ({}, {})\n", benchmark.name, measurement.label.empty() ? "" : ": ",
                                 measurement.label, dtype_name(context.dtype), context.sizes.text());
  const auto add_line = [&](const std::string& name, const std::string& value) {
    text += fmt::format("  {:<26} {}\n", name, value);
  };
  const double seconds = measurement.timing.seconds;
  add_line("check", measurement.check);
  add_line("throng", timing_text(context, measurement.timing, measurement));
  for (const Baseline& baseline : measurement.baselines) {
    add_line(baseline.name, baseline.obstacle.empty()
                                ? fmt::format("{}; throng is {:.2f}x as fast",
                                              timing_text(context, baseline.timing, measurement),
                                              baseline.timing.seconds / seconds)
                                : "n/a: " + baseline.obstacle);
  }
  const auto floor = floor_seconds(context.backend.description(), context.dtype, measurement.cost);
  add_line("floor", floor ? fmt::format("{}; throng reaches {:.0f}% of it", duration_text(*floor),
                                        100 * *floor / seconds)
                          : "n/a");
  if (measurement.cost.flops > 0)
    add_line("GFLOP/s", fmt::format("{:.1f}", measurement.cost.flops / seconds / 1e9));
  if (measurement.cost.bytes > 0)
    add_line("GB/s", fmt::format("{:.1f}", measurement.cost.bytes / seconds / 1e9));
  for (const auto& [name, value] : measurement.figures) add_line(name, fmt::format("{:.6g}", value));
  return text;
}

Json to_json(const Benchmark& benchmark, const Context& context, const Measurement& measurement) {
  Json json = {{"name", benchmark.name},
               {"label", measurement.label},
               {"dtype", dtype_name(context.dtype)},
               {"shape", Json::object()},
               {"check", measurement.check},
               {"unit", measurement.unit},
               {"flops", measurement.cost.flops},
               {"bytes", measurement.cost.bytes}};
  for (const auto& [name, value] : context.sizes.items()) json["shape"][name] = value;
  json.update(timing_json(measurement.timing, measurement.work));
  const auto floor = floor_seconds(context.backend.description(), context.dtype, measurement.cost);
  json["floor_seconds"] = floor ? Json(*floor) : Json();
  json["baselines"] = Json::object();
  for (const Baseline& baseline : measurement.baselines) {
    Json& entry = json["baselines"][baseline.name];
    if (baseline.obstacle.empty()) {
      entry = timing_json(baseline.timing, measurement.work);
      entry["speedup"] = baseline.timing.seconds / measurement.timing.seconds;
    } else {
      entry["obstacle"] = baseline.obstacle;
    }
  }
  for (const auto& [name, value] : measurement.figures) json["figures"][name] = value;
  return json;
}

}  // namespace throng::bench

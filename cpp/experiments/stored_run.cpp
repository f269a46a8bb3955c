#include "experiments/stored_run.hpp"

#include <toml++/toml.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "core/error.hpp"
#include "data/lines.hpp"
#include "experiments/run_folder.hpp"
#include "text/words.hpp"

namespace throng {
namespace {

Path results_file_of(const Path& path) {
  require(exists(path), "{} does not exist", path.string());
  if (!is_directory(path)) return path.has_parent_path() ? path : "." / path;
  Path file = path / RunFolder::kResults;
  require(exists(file) || !exists(path / RunFolder::kConfig),
          "the run in {} has not finished: wait for it, or go on with `throng run --resume`", path.string());
  require(exists(file), "{} is not a run folder: it has no {}", path.string(), RunFolder::kResults);
  return file;
}

void flatten(const toml::table& table, const std::string& prefix,
             std::map<std::string, std::string>& settings) {
  for (const auto& [key, node] : table) {
    const std::string name = prefix + std::string(key.str());
    if (const toml::table* section = node.as_table()) {
      flatten(*section, name + '.', settings);
    } else if (node.is_floating_point()) {
      settings[name] = fmt::format("{}", node.value_or(0.0));
    } else {
      std::ostringstream text;
      text << toml::node_view(node);
      settings[name] = join(split_at_spaces(text.str()));
    }
  }
}

}  // namespace

StoredRun::StoredRun(const Path& path)
    : results_file_(results_file_of(path)), results_(std::make_shared<Json>(read_json(results_file_))) {
  require(results().contains("experiment") && results().at("experiment").is_string(),
          "{} is not the results of `throng run`: it names no experiment", results_file_.string());
  results().at("experiment").get_to(experiment_);
  whole_ = results_file_.filename() == RunFolder::kResults && exists(folder() / RunFolder::kConfig) &&
           exists(folder() / RunFolder::kMetrics);
}

std::string StoredRun::config() const { return whole_ ? read_text(folder() / RunFolder::kConfig) : ""; }

std::map<std::string, std::string> StoredRun::settings() const {
  std::map<std::string, std::string> settings;
  try {
    flatten(toml::parse(config()), "", settings);
  } catch (const toml::parse_error& error) {
    fail("{} is not valid TOML: {}", (folder() / RunFolder::kConfig).string(), error.description());
  }
  return settings;
}

void StoredRun::for_each_metric(const std::function<void(const Json&)>& visit) const {
  if (!whole_) return;
  for (const TextLine& line : read_lines(folder() / RunFolder::kMetrics))
    blame_damage_on(line.origin, [&] { visit(parse_json(line.text, line.origin)); });
}

void blame_damage_on(const std::string& origin, const std::function<void()>& read) {
  try {
    read();
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail("{} is damaged: {}", origin, message.substr(message.find("] ") + 2));
  }
}

}  // namespace throng

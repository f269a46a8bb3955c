#include "experiments/board.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "experiments/stored_run.hpp"

namespace throng {
namespace {

// NOLINTNEXTLINE(misc-no-recursion)
void gather(const std::string& tag, const Json& value, EventFile::Scalars& scalars) {
  if (value.is_number() && std::isfinite(value.get<float>())) scalars.emplace_back(tag, value.get<float>());
  if (!value.is_object()) return;
  for (const auto& [key, inner] : value.items()) gather(fmt::format("{}/{}", tag, key), inner, scalars);
}

}  // namespace

Board::Board(BoardLayout layout) : layout_(std::move(layout)) {
  if (!is_directory(layout_.folder)) return;
  for (const Path& path : std::filesystem::recursive_directory_iterator(layout_.folder)) {
    if (path.filename() == EventFile::kName) series_in(path.parent_path());
  }
}

Board::Series& Board::series_in(const Path& folder) {
  return series_.try_emplace((folder / "").lexically_normal(), folder).first->second;
}

void Board::add(const Json& line) {
  std::string name = layout_.series_key.empty() ? "" : line.at(layout_.series_key).get<std::string>();
  std::ranges::replace_if(
      name, [](char c) { return c == ':' || c == '/'; }, '-');
  Series& series = series_in(layout_.folder / name);
  const auto step = line.at(layout_.step_key).get<int64_t>();
  EventFile::Scalars scalars;
  for (const auto& [key, value] : line.items()) {
    if (key != layout_.step_key && key != "seed") gather(key, value, scalars);
  }
  if (layout_.seeds == 1) return series.file.add(step, scalars);
  summarise(series, step, scalars);
  const auto seed = line.at("seed").get<int64_t>();
  if (seed - layout_.first_seed >= kSeedsShown) return;
  for (auto& [tag, value] : scalars) tag = fmt::format("seed-{}/{}", seed, tag);
  series.file.add(step, scalars);
}

void Board::summarise(Series& series, int64_t step, const EventFile::Scalars& scalars) const {
  Step& so_far = series.waiting[step];
  for (const auto& [tag, value] : scalars) {
    Spread& spread = so_far.by_tag[tag];
    const double offset = value - spread.mean;
    spread.mean += offset / ++spread.count;
    spread.squares += offset * (value - spread.mean);
  }
  if (++so_far.seeds < layout_.seeds) return;
  EventFile::Scalars summary;
  for (const auto& [tag, spread] : so_far.by_tag) {
    summary.emplace_back(tag, spread.mean);
    summary.emplace_back("deviation/" + tag, std::sqrt(spread.squares / std::max(spread.count - 1, 1)));
  }
  series.file.add(step, summary);
  series.waiting.erase(step);
}

void Board::replay(const Path& metrics, size_t length) {
  std::ifstream file(metrics, std::ios::binary);
  size_t read = 0;
  int64_t number = 0;
  for (std::string line; read < length && std::getline(file, line); read += line.size() + 1) {
    const std::string origin = fmt::format("{}, line {}", metrics.string(), ++number);
    blame_damage_on(origin, [&] { add(parse_json(line, origin)); });
  }
  write();
}

void Board::write() {
  for (auto& [folder, series] : series_) series.file.write();
  since_written_.emplace();
}

void Board::write_if_due() {
  if (!since_written_ || since_written_->seconds() >= 1) write();
}

}  // namespace throng

#include "experiments/rlhf/stage.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/progress.hpp"
#include "experiments/board.hpp"
#include "experiments/interrupt.hpp"
#include "text/regex.hpp"

namespace throng::rlhf {

bool Stage::finished() const { return exists(folder / RunFolder::kResults); }

Json Stage::results() const { return read_json(folder / RunFolder::kResults); }

Path Stage::model(const std::string& which) const { return folder / "checkpoints" / which; }

Plan::Plan(Path root, std::string common) : root_(std::move(root)), common_(std::move(common)) {}

const Stage& Plan::add(const std::string& name, const std::string& settings, std::vector<const Stage*> inputs,
                       Stage::Work work) {
  if (const Stage* known = find(name)) return *known;
  std::string recipe = fmt::format("stage {}\n{}\n", name, common_);
  for (const Stage* input : inputs) recipe += fmt::format("after {}\n", input->folder.filename().string());
  recipe += settings;
  const Path folder = root_ / fmt::format("{}-{}", name, sha256(recipe).substr(0, 16));
  return stages_.emplace_back(Stage{name, recipe, std::move(inputs), std::move(work), folder});
}

const Stage* Plan::find(const std::string& name) const {
  const auto found = std::ranges::find(stages_, name, &Stage::name);
  return found == stages_.end() ? nullptr : &*found;
}

void run_stage(const Stage& stage, const Path& boards, std::set<const Stage*>& visited) {
  if (!visited.insert(&stage).second) return;
  const BoardLayout layout{boards / stage.name};
  if (stage.finished()) return Board(layout).replay(stage.folder / RunFolder::kMetrics, SIZE_MAX);
  for (const Stage* input : stage.inputs) run_stage(*input, boards, visited);
  if (InterruptGuard::requested()) throw Interrupted();
  const Stopwatch stopwatch;
  RunFolder folder(stage.folder, "# " + Regex("\n").replace_all(stage.recipe, "\n# ") + "\n", true);
  folder.track(layout);
  Json results = stage.work(folder);
  results["seconds"] = stopwatch.seconds();
  folder.finish(results);
  fmt::print(stderr, "{}: done in {:.1f} s\n", stage.name, stopwatch.seconds());
}

}  // namespace throng::rlhf

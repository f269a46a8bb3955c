#include "experiments/rlhf/experiment.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "core/progress.hpp"
#include "core/version.hpp"
#include "data/lines.hpp"
#include "data/model_cache.hpp"
#include "experiments/interrupt.hpp"
#include "experiments/rlhf/examination.hpp"
#include "experiments/rlhf/forecast.hpp"
#include "experiments/rlhf/planner.hpp"
#include "experiments/rlhf/report.hpp"
#include "nn/meter.hpp"

namespace throng {
namespace rlhf {
namespace {

namespace fs = std::filesystem;

/// Raised by any change to what a stage makes from the same recipe.
constexpr int kStageVersion = 1;

/// Hard links cost nothing, and outlive the cache; they cannot cross file systems.
void keep_folder(const Path& from, const Path& to) {
  fs::remove_all(to);
  fs::create_directories(to);
  std::error_code error;
  fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::create_hard_links, error);
  if (error) fs::copy(from, to, fs::copy_options::recursive | fs::copy_options::skip_existing);
}

class RlhfExperiment final : public Experiment {
 public:
  explicit RlhfExperiment(const Settings& settings)
      : settings_(settings), config_(settings), examination_(settings.section("test"), config_.crowd.names) {}

  void prepare(Backend& backend, const Path& data) override {
    const Path root = config_.stage_folder.empty() ? derived_folder("rlhf") : config_.stage_folder;
    Workshop& workshop = workshop_.emplace(backend, data, config_.corpus, config_.model, config_.precision);
    require(workshop.train.size() >= kFolds, "{} training dialogues cannot fill {} folds",
            workshop.train.size(), kFolds);
    examination_.prepare(workshop);
    const std::string common = fmt::format("version {}\n{}", kStageVersion, workshop.recipe());
    for (int64_t seed = config_.first_seed; seed < config_.first_seed + config_.seeds; ++seed)
      plan(planners_.emplace_back(config_, workshop, seed, root, common));
    check_only(planners_.front().plan());
    guard_.emplace();
  }

  void run(Backend& backend, RunFolder& folder) override {
    const Stopwatch stopwatch;
    std::set<const Stage*> reused;
    for (Planner& planner : planners_) {
      for (const Stage& stage : planner.plan().stages()) {
        if (stage.finished()) reused.insert(&stage);
      }
    }
    for (Planner& planner : planners_) {
      if (config_.seeds > 1) fmt::print(stderr, "seed {}\n", planner.seed());
      const Path boards = folder.path() / RunFolder::kBoard / fmt::format("seed-{}", planner.seed());
      std::set<const Stage*> visited;
      for (const Stage& stage : planner.plan().stages()) {
        if (config_.only.empty() || std::ranges::count(config_.only, stage.name) > 0)
          run_stage(stage, boards, visited);
      }
    }
    Json results = describe(backend);
    folder.rewind_metrics(0);
    for (Planner& planner : planners_) collect(planner, reused, folder, results["stages"]);
    results["tests"] = examination_.results();
    results["note"] = rlhf_caveat(results);
    results["timing"] = {{"seconds", stopwatch.seconds()}};
    folder.finish(results);
  }

  Forecast forecast(Backend& backend, const Path& data) override {
    prepare(meter_.emplace(backend), data);
    guard_.reset();
    return forecast_stages(config_, *workshop_, planners_);
  }

 private:
  void plan(Planner& planner) {
    for (const SystemKind& kind : config_.systems)
      examination_.add_system(planner.plan(), planner.seed(), kind, planner.system(kind));
    for (int fold = 1; config_.table_2 && fold < kFolds; ++fold) {
      examination_.add_fold(planner.plan(), planner.seed(), fold, planner.fold(fold), planner.fold_model(0),
                            planner.fold_model(fold));
    }
  }

  void check_only(const Plan& plan) const {
    std::vector<std::string> names;
    for (const Stage& stage : plan.stages()) names.push_back(stage.name);
    if (names.empty()) settings_.reject("systems", "is empty, and table_2 is false");
    for (const std::string& name : config_.only) {
      if (plan.find(name) == nullptr)
        settings_.reject("only",
                         fmt::format("has \"{}\", and the stages are {}", name, fmt::join(names, ", ")));
    }
  }

  /// Takes the results, the metrics and the files of a seed's finished stages into the run folder.
  void collect(Planner& planner, const std::set<const Stage*>& reused, RunFolder& folder,
               Json& stages) const {
    const int64_t seed = planner.seed();
    for (const Stage& stage : planner.plan().stages()) {
      if (!stage.finished()) continue;
      if (seed < config_.first_seed + config_.keep_seeds)
        keep_folder(stage.folder, folder.path() / "stages" / fmt::format("seed-{}", seed) / stage.name);
      if (stage.name.find('.') != std::string::npos) continue;  // A test.
      stages.push_back({{"name", stage.name},
                        {"seed", seed},
                        {"folder", stage.folder.filename().string()},
                        {"reused", reused.contains(&stage)},
                        {"results", stage.results()}});
      for (const auto& [text, origin] : read_lines(stage.folder / RunFolder::kMetrics)) {
        Json line = {{"stage", stage.name}, {"seed", seed}};
        line.update(parse_json(text, origin));
        folder.log(line);
      }
    }
  }

  [[nodiscard]] Json describe(const Backend& backend) const {
    const Workshop& workshop = *workshop_;
    const Gpt2Config& sizes = workshop.config();
    int64_t parameters = 0;
    for (const auto& [name, shape] : gpt2_parameters(sizes))
      parameters += std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
    const CorpusSettings& limits = config_.corpus;
    Json results = {{"experiment", "rlhf"},
                    {"version", version()},
                    {"device", device_name(backend.device())},
                    {"precision", dtype_name(workshop.dtype)},
                    {"model",
                     {{"from", config_.model.name},
                      {"parameters", parameters},
                      {"vocabulary", sizes.vocabulary},
                      {"layers", sizes.layers},
                      {"width", sizes.width},
                      {"compact_vocabulary", config_.model.compact_vocabulary}}},
                    {"corpus",
                     {{"hash", workshop.corpus.identity.hash()},
                      {"official", workshop.corpus.identity.official},
                      {"train", workshop.train.size()},
                      {"dev", workshop.dev.size()},
                      {"test", workshop.test.size()},
                      {"whole", limits.train_dialogues + limits.dev_dialogues + limits.test_dialogues == 0},
                      {"rebuilt_spans", workshop.corpus.rebuilt.spans}}},
                    {"seeds", Json::array()},
                    {"systems", Json::array()},
                    {"users", config_.crowd.names},
                    {"stages", Json::array()}};
    for (const Planner& planner : planners_) results["seeds"].push_back(planner.seed());
    for (const SystemKind& kind : config_.systems) results["systems"].push_back(kind.name);
    return results;
  }

  Settings settings_;
  Config config_;
  std::optional<Meter> meter_;
  std::optional<Workshop> workshop_;
  std::deque<Planner> planners_;
  Examination examination_;
  std::optional<InterruptGuard> guard_;
};

}  // namespace
}  // namespace rlhf

std::unique_ptr<Experiment> make_rlhf(const Settings& config) {
  return std::make_unique<rlhf::RlhfExperiment>(config);
}

}  // namespace throng

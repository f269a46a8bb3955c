#include "experiments/multiwoz_run.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace throng::multidomain {
namespace {

constexpr int kMaxUpdates = 100000000;
constexpr int kMaxTestDialogues = 1000000;
constexpr std::string_view kBestPrefix = "best.";

void add_users(Config& config, const Settings& settings, const char* key, const Words& fallback) {
  for (const std::string& user : settings.texts(key, fallback)) {
    if (config.users.size() == kMaxUsers)
      settings.reject(key, fmt::format("makes more than {} users", kMaxUsers));
    if (std::ranges::count(config.users, name_of_user(user)) > 0)
      settings.reject(key, "repeats the user \"" + name_of_user(user) + '"');
    config.users.push_back(name_of_user(user));
    config.tempers.push_back(load_user(user));
  }
}

}  // namespace

Config Config::read(const Settings& settings) {
  Config config;
  add_users(config, settings, "users", {"agenda"});
  if (config.users.empty()) settings.reject("users", "must not be empty");
  config.trained_users = static_cast<int>(config.users.size());
  config.strategies = read_strategies(settings, config.users, "uniform");
  add_users(config, settings, "held_out", {});
  config.seeds = settings.small_integer("seeds", 1, {1, 10000});
  config.first_seed = settings.integer("first_seed", 0, {0, int64_t{1} << 52});
  config.updates = settings.small_integer("updates", 200, {0, kMaxUpdates});
  config.recipe = Recipe::read(settings);
  const Settings test = settings.section("test");
  config.test_every = test.small_integer("every", 50, {1, kMaxUpdates});
  config.test_dialogues = test.small_integer("dialogues", 2000, {1, kMaxTestDialogues});
  config.final_dialogues = test.small_integer("final_dialogues", 20000, {1, kMaxTestDialogues});
  config.final_goals = goal_source_names()[test.choice("final_goals", goal_source_names())];
  config.bandit = BanditSettings::read(settings.section("bandit"), config.test_every);
  config.save_seconds = settings.section("engine").number("save_seconds", 60, {0, 1e6});
  return config;
}

Json scores_by_user(const Config& config, const Verdicts& verdicts) {
  Json out;
  for (size_t user = 0; user < verdicts.size(); ++user) {
    const std::string& name = config.users[user];
    for (const auto& [figure, value] : Scores::of(verdicts[user]).named()) out[figure][name] = value;
    for (int cause = 0; cause < std::ssize(failure_causes()); ++cause) {
      const auto count = std::ranges::count_if(verdicts[user], [&](const Verdict& verdict) {
        return cause_of(verdict, config.tempers[user]) == cause;
      });
      out["failures"][name][failure_causes()[cause]] =
          100.0 * static_cast<double>(count) / static_cast<double>(verdicts[user].size());
    }
  }
  return out;
}

Run::Run(const Simulator& simulator, const Config& config, int index)
    : simulator_(simulator),
      config_(config),
      strategy_(config.strategies[index / config.seeds]),
      seed_(config.first_seed + index % config.seeds),
      trainer_(simulator, config.recipe, config.tempers, seed_),
      curriculum_(strategy_, config.bandit, config.users.size()) {}

int Run::updates() const {
  return static_cast<int>(std::min<int64_t>((rounds_ - 1) * int64_t{config_.test_every}, config_.updates));
}

void Run::train() {
  trainer_.begin_round(rounds_, curriculum_.probabilities());
  const int before = updates();
  if (rounds_++ == 0) {
    for (int update = 0; update < config_.recipe.imitation_updates; ++update) trainer_.imitate();
    return;
  }
  for (int update = before; update < updates(); ++update)
    trainer_.reinforce(static_cast<double>(update) / config_.updates);
}

Json Run::advance() {
  train();
  std::vector<int64_t> played;
  int64_t dialogues = 0;
  int64_t successes = 0;
  for (const Tally& tally : trainer_.tallies()) {
    played.push_back(tally.dialogues);
    dialogues += tally.dialogues;
    successes += tally.successes;
  }
  dialogues_ += dialogues;
  const auto percent = [&](int64_t count) {
    return 100.0 * static_cast<double>(count) / static_cast<double>(std::max<int64_t>(dialogues, 1));
  };
  Json line = {{"strategy", strategy_.name}, {"seed", seed_},
               {"updates", updates()},       {"turns", turns()},
               {"dialogues", dialogues_},    {"training_success", percent(successes)}};
  const Verdicts verdicts = play(
      simulator_, trainer_.network(),
      {config_.recipe.goals, config_.tempers, config_.test_dialogues, series_of(seed_, Stream::kSelection)});
  std::vector<double> success;
  for (size_t user = 0; user < verdicts.size(); ++user) {
    const Scores scores = Scores::of(verdicts[user]);
    const std::string& name = config_.users[user];
    success.push_back(scores.success / 100);
    line["success"][name] = scores.success;
    line["strict_success"][name] = scores.strict_success;
    line["inform_f1"][name] = scores.f1;
    line["trained_with"][name] = percent(played[user]);
  }
  if (curriculum_.observe(updates(), success, played).is_best)
    best_ = trainer_.network().parameters().weights();
  return line;
}

Json Run::finish(const Path& folder) {
  Json entry = {{"strategy", strategy_.name},
                {"seed", seed_},
                {"dialogues", dialogues_},
                {"best_at", config_.turns_after(curriculum_.best_at())}};
  Network& network = trainer_.network();
  const auto test = [&] {
    return scores_by_user(config_, play(simulator_, network, config_.final_trial(seed_)));
  };
  network.save(folder / "last.safetensors");
  entry["last"] = test();
  network.parameters().load(best_);
  network.save(folder / "best.safetensors");
  entry["best"] = curriculum_.best_at() == config_.updates ? Json(entry["last"]) : test();
  return entry;
}

void Run::save(TensorFile& file) {
  trainer_.save(file);
  for (const auto& [name, tensor] : best_.tensors) file.tensors[std::string(kBestPrefix) + name] = tensor;
  file.put_bytes(
      "run.json",
      Json{{"rounds", rounds_}, {"dialogues", dialogues_}, {"curriculum", curriculum_.state()}}.dump());
}

void Run::restore(const TensorFile& file) {
  trainer_.restore(file);
  for (const auto& [name, tensor] : file.tensors) {
    if (name.starts_with(kBestPrefix)) best_.tensors[name.substr(kBestPrefix.size())] = tensor;
  }
  const Json state = parse_json(file.at("run.json").bytes, file.origin());
  state.at("rounds").get_to(rounds_);
  state.at("dialogues").get_to(dialogues_);
  curriculum_.restore(state.at("curriculum"));
}

}  // namespace throng::multidomain

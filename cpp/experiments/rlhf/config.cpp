#include "experiments/rlhf/config.hpp"

#include <fmt/format.h>

#include "nn/gpt2_settings.hpp"

namespace throng::rlhf {
namespace {

constexpr int kMillion = 1000000;

float real(const Settings& table, const char* key, double fallback, Settings::Range<double> range) {
  return static_cast<float>(table.number(key, fallback, range));
}

std::vector<SystemKind> read_systems(const Settings& config, bool has_file) {
  Settings::Texts all;
  Settings::Texts usual;
  for (const SystemKind& kind : kSystemKinds) {
    all.emplace_back(kind.name);
    if ((kind.feedback == Feedback::kFile) == has_file || kind.name == "m0") usual.emplace_back(kind.name);
  }
  const Settings::Texts names = config.texts("systems", usual);
  for (const std::string& name : names) {
    if (std::ranges::count(all, name) == 0)
      config.reject("systems", fmt::format("has \"{}\", and the systems are {}", name, fmt::join(all, ", ")));
  }
  std::vector<SystemKind> systems;
  std::ranges::copy_if(kSystemKinds, std::back_inserter(systems),
                       [&](const SystemKind& kind) { return std::ranges::count(names, kind.name) > 0; });
  const bool uses_file = std::ranges::count(systems, Feedback::kFile, &SystemKind::feedback) > 0;
  if (uses_file && !has_file) config.reject("systems", "has one that needs preferences.file");
  if (has_file && !uses_file)
    config.reject("systems", "has none that uses preferences.file, as ppo_file does");
  return systems;
}

ubar::BaseModel read_model(const Settings& model) {
  const std::string name = model.text("from");
  if (name != "scratch") return {name, {}, model.flag("compact_vocabulary", false)};
  return {name, read_gpt2_sizes(model, {.vocabulary = 2000, .width = 128, .layers = 2, .heads = 4})};
}

CrowdSettings read_crowd(const Settings& table) {
  CrowdSettings crowd{table.texts("users", Settings::Texts{"agenda", "terse", "impatient", "fickle",
                                                           "distracted", "careless", "forgetful"}),
                      {},
                      table.small_integer("rounds", 10, {1, 10000}),
                      table.small_integer("test_dialogues", 200, {1, kMillion}),
                      BanditSettings::read(table.section("bandit"), 1),
                      table.resolved()};
  if (crowd.names.empty() || crowd.names.size() > multidomain::kMaxUsers)
    table.reject("users", fmt::format("must have from 1 to {} names", multidomain::kMaxUsers));
  for (const std::string& name : crowd.names) {
    if (std::ranges::count(crowd.names, name) > 1) table.reject("users", "has \"" + name + "\" twice");
    crowd.users.push_back(multidomain::load_user(name));
  }
  crowd.text += sha256(bytes_of(std::span<const multidomain::Temper>(crowd.users)));
  return crowd;
}

}  // namespace

Config::Config(const Settings& config) {
  seeds = config.small_integer("seeds", 1, {1, 1000});
  first_seed = config.integer("first_seed", 0, {0, INT32_MAX});
  keep_seeds = config.small_integer("keep_seeds", 1, {0, 1000});
  precision = read_precision(config);
  only = config.texts("only", Settings::Texts{});
  stage_folder = config.section("engine").text("stages", "");
  const Settings splits = config.section("corpus");
  corpus = {splits.text("archive", ""), splits.small_integer("train_dialogues", 0, {0, kMillion}),
            splits.small_integer("dev_dialogues", 0, {0, kMillion}),
            splits.small_integer("test_dialogues", 0, {0, kMillion})};
  model = read_model(config.section("model"));

  // A table's text is taken here, so its other keys are read first.
  const double save_seconds = read_save_seconds(config.section("engine"));
  const auto training = [&](const Settings& table, const Timetable& defaults) {
    Timetable timetable = Timetable::read(table, defaults);
    timetable.save_seconds = save_seconds;
    return Training{timetable, table.resolved()};
  };

  // The paper takes the last of a fixed number of epochs.
  const Timetable paper{
      .epochs = 15, .batch = 16, .learning_rate = 1e-4, .log_every = 50, .keep_best = false};
  if (const Settings source = config.section("model"); source.has("dropout"))
    dropout = static_cast<float>(source.number("dropout", {}, {0, 0.9}));
  tuning = training(config.section("tuning"), paper);
  full_tuning = training(config.section("full_tuning"), tuning.timetable);
  Timetable further = paper;
  further.epochs = 3;
  online_tuning = training(config.section("online_tuning"), further);

  const Settings preferences = config.section("preferences");
  preference_file = preferences.text("file", "");
  preference_dialogues = preferences.small_integer("dialogues", 0, {0, kMillion});
  development_share = preferences.number("development_share", 0.1, {1e-6, 0.5});
  systems = read_systems(config, !preference_file.empty());
  table_2 = config.flag("table_2", preference_file.empty());

  const Settings rewards = config.section("reward");
  reward = training(rewards, {.epochs = 5, .batch = 16, .learning_rate = 1e-4});
  gaussian_deviation = real(config.section("noise"), "gaussian_deviation", 0.25, {0, 100});
  gumbel_scale = real(config.section("noise"), "gumbel_scale", 1, {0, 100});
  const Timetable direct{.epochs = 1, .batch = 16, .learning_rate = 1e-6};
  dpo_beta = real(config.section("dpo"), "beta", 0.1, {1e-6, 1000});
  dpo = training(config.section("dpo"), direct);
  ipo_beta = real(config.section("ipo"), "beta", 0.1, {1e-6, 1000});
  ipo = training(config.section("ipo"), direct);

  crowd = read_crowd(config.section("crowd"));
  const Settings meeting = config.section("online");
  online.goals = multidomain::goal_source(meeting.flag("fail_parts", true) ? "train" : "train-plain");
  online.users = {crowd.users.front()};
  online.dialogues = meeting.small_integer("dialogues", 1000, {1, kMillion});
  online.hearing =
      meeting.choice("hearing", {"text", "acts"}) == 0 ? ubar::Hearing::kText : ubar::Hearing::kActs;
  online.sampling.temperature = real(meeting, "temperature", 0, {0, 10});
  online.keep_conversations = true;
  validation_dialogues = meeting.small_integer("validation_dialogues", 50, {1, 10000});
  online_text = meeting.resolved() + sha256(bytes_of(std::span<const multidomain::Temper>(online.users)));

  const Settings policy = config.section("ppo");
  Objective& objective = learner.objective;
  objective.discount = real(policy, "discount", 1, {0, 1});
  objective.gae_lambda = real(policy, "gae_lambda", 0.95, {0, 1});
  objective.clip = real(policy, "clip", 0.2, {0, 10});
  objective.value_weight = real(policy, "value_weight", 0.1, {0, 1000});
  learner.kl_weight = real(policy, "kl_weight", 0.05, {0, 1000});
  learner.passes = policy.small_integer("passes", 4, {1, 1000});
  collapse = {policy.number("most_kl", 25, {0, kMillion}), policy.number("least_diversity", 15, {0, 100}),
              policy.small_integer("patience", 5, {1, kMillion})};
  ppo = training(policy, {.epochs = 1, .batch = 32, .learning_rate = 1e-6, .validate_every = 50});
  learner.adam = ppo.timetable.adam;
}

}  // namespace throng::rlhf

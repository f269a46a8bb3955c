// The keys of an `rlhf` config. docs/rlhf.md describes them.
#pragma once

#include "experiments/rlhf/ppo_course.hpp"
#include "experiments/rlhf/systems.hpp"
#include "experiments/rlhf/workshop.hpp"
#include "rl/bandit.hpp"

namespace throng::rlhf {

/// A table of the config that trains something, and its text, for the recipes of its stages.
struct Training {
  Timetable timetable;
  std::string text;
};

struct CrowdSettings {
  std::vector<std::string> names;
  std::vector<multidomain::Temper> users;
  int rounds;
  int test_dialogues;
  BanditSettings bandit;
  std::string text;
};

struct Config {
  explicit Config(const Settings& config);

  int seeds;
  int64_t first_seed;
  int keep_seeds;
  std::string precision;
  std::vector<SystemKind> systems;
  bool table_2;
  std::vector<std::string> only;
  Path stage_folder;  ///< If empty, one in the cache.

  CorpusSettings corpus;
  ubar::BaseModel model;

  Training tuning;
  Training full_tuning;
  std::optional<float> dropout;

  Path preference_file;
  int preference_dialogues;  ///< Of each fold; zero takes all.
  double development_share;
  Training reward;
  float gaussian_deviation;
  float gumbel_scale;
  Training dpo;
  Training ipo;
  float dpo_beta;
  float ipo_beta;

  ubar::Meeting online;  ///< It lacks its random keys.
  int validation_dialogues;
  std::string online_text;
  Training online_tuning;

  Training ppo;
  PpoSettings learner;
  CollapseLimits collapse;
  CrowdSettings crowd;
};

}  // namespace throng::rlhf

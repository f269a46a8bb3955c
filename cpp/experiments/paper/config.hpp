#pragma once

#include <map>
#include <string>

#include "experiments/must_config.hpp"
#include "experiments/paper/catalogue.hpp"

namespace throng::paper {

/// A config's `[default]` or `[authors]`: how its learners are trained.
struct Course {
  std::string name;
  Schedule schedule;
  BanditSettings bandit;
  std::string signature;  ///< Of the schedule.
  Words learners;         ///< Those of `kLearners` that follow it and were asked for.
};

struct Role {
  std::string user;  ///< The task's name for it.
  int final_dialogues = 0;
};

/// The settings of the `paper` experiment. docs/must-paper.md describes each.
struct Config {
  std::string task;
  std::string note;
  Words items;
  Needs needs;
  Words learners;
  Words short_warm_up;  ///< The learners that get that second pass.
  std::vector<Course> courses;
  int seeds = 0;
  int64_t first_seed = 0;
  int policies = 0;  ///< The seeds whose kept policies are saved.
  std::map<std::string, Role> roles;
  int language_dialogues = 0;
  int language_sets = 0;
  ClassifierSettings classifier;
  int runs_at_once = 0;  ///< Zero for as many as fit.

  static Config read(const Settings& settings);
};

}  // namespace throng::paper

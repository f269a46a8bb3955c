// The dialogue systems that a run can train and compare.
#pragma once

#include <span>
#include <string_view>

#include "rlhf/noise.hpp"

namespace throng::rlhf {

enum class Method : uint8_t {
  kTuned,   ///< On the corpus.
  kOnline,  ///< Then on its own dialogues with the simulator.
  kPpo,     ///< From M_0, as are the rest.
  kDpo,
  kIpo,
  kCrowd,  ///< PPO on the policy's own dialogues, with users that `strategy` chooses.
};

enum class Feedback : uint8_t {
  kNone,
  kHuman,         ///< The corpus's replies over M_0's.
  kDistribution,  ///< Each fold's own model's replies over M_0's.
  kFile,          ///< The user's own preferences.
};

struct SystemKind {
  std::string_view name;
  Method method;
  bool full = false;  ///< Of tuned and online systems: it starts from M_full, not M_0.
  Feedback feedback = Feedback::kNone;
  Noise noise = Noise::kNone;      ///< In the loss of its reward model.
  std::string_view strategy = {};  ///< `single` has the first user only.
};

/// The first `kPaperSystems` are the rows of the paper's table 1, in its order.
inline constexpr SystemKind kSystemKinds[] = {
    {"m_full", Method::kTuned, true},
    {"m_full_online", Method::kOnline, true},
    {"ppo_dist", Method::kPpo, false, Feedback::kDistribution},
    {"ppo_dist_noise", Method::kPpo, false, Feedback::kDistribution, Noise::kGaussian},
    {"m0", Method::kTuned},
    {"m0_online", Method::kOnline},
    {"ppo_human", Method::kPpo, false, Feedback::kHuman},
    {"ppo_human_noise", Method::kPpo, false, Feedback::kHuman, Noise::kGaussian},
    {"ppo_dist_gumbel", Method::kPpo, false, Feedback::kDistribution, Noise::kGumbel},
    {"ppo_human_gumbel", Method::kPpo, false, Feedback::kHuman, Noise::kGumbel},
    {"dpo_dist", Method::kDpo, false, Feedback::kDistribution},
    {"ipo_dist", Method::kIpo, false, Feedback::kDistribution},
    {"dpo_human", Method::kDpo, false, Feedback::kHuman},
    {"ipo_human", Method::kIpo, false, Feedback::kHuman},
    {"crowd_single", Method::kCrowd, false, Feedback::kHuman, Noise::kNone, "single"},
    {"crowd_uniform", Method::kCrowd, false, Feedback::kHuman, Noise::kNone, "uniform"},
    {"crowd_adaptive", Method::kCrowd, false, Feedback::kHuman, Noise::kNone, "adaptive"},
    {"ppo_file", Method::kPpo, false, Feedback::kFile},
    {"ppo_file_noise", Method::kPpo, false, Feedback::kFile, Noise::kGaussian},
    {"dpo_file", Method::kDpo, false, Feedback::kFile},
    {"ipo_file", Method::kIpo, false, Feedback::kFile},
};
constexpr int kPaperSystems = 8;
constexpr int kFolds = 4;

}  // namespace throng::rlhf

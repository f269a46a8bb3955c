#include "experiments/rlhf/published.hpp"

#include <algorithm>

#include "experiments/rlhf/scores.hpp"

namespace throng::rlhf::exam {
namespace {

constexpr const char* kSimulator = "simulator";

const Words kCorpusFigures = {"match", "success", "bleu", "combined"};
const Words kSimulatorFigures = {"success", "complete", "turns"};

const std::map<std::pair<std::string, std::string>, std::vector<double>> kRows = {
    {{"m_full", kPolicy}, {89.4, 82.4, 18.0, 103.9}},
    {{"m_full_online", kPolicy}, {77.3, 67.5, 10.3, 82.7}},
    {{"ppo_dist", kPolicy}, {86.7, 79.7, 16.1, 99.3}},
    {{"ppo_dist_noise", kPolicy}, {89.4, 82.8, 15.0, 101.1}},
    {{"m0", kPolicy}, {85.1, 76.6, 16.3, 97.1}},
    {{"m0_online", kPolicy}, {76.3, 65.1, 9.9, 80.6}},
    {{"ppo_human", kPolicy}, {87.2, 79.9, 15.9, 99.5}},
    {{"ppo_human_noise", kPolicy}, {87.2, 80.3, 15.9, 99.6}},

    {{"m_full", kSimulator}, {95.2, 96.6, 7.1}},
    {{"m_full_online", kSimulator}, {96.8, 97.7, 7.6}},
    {{"ppo_dist", kSimulator}, {96.1, 98.6, 7.3}},
    {{"ppo_dist_noise", kSimulator}, {93.6, 99.0, 6.7}},
    {{"m0", kSimulator}, {95.4, 97.0, 7.6}},
    {{"m0_online", kSimulator}, {98.0, 98.9, 7.6}},
    {{"ppo_human", kSimulator}, {96.2, 98.9, 7.2}},
    {{"ppo_human_noise", kSimulator}, {95.8, 98.4, 7.2}},

    {{"m0", "fold_1"}, {71.0, 57.8, 16.5, 80.9}},
    {{"m1", "fold_1"}, {74.4, 63.7, 24.5, 93.6}},
    {{"m0", "fold_2"}, {71.1, 59.2, 16.4, 81.6}},
    {{"m2", "fold_2"}, {74.0, 63.6, 25.1, 93.9}},
    {{"m0", "fold_3"}, {69.8, 58.7, 16.5, 80.8}},
    {{"m3", "fold_3"}, {74.4, 64.6, 24.5, 94.0}}};

}  // namespace

std::optional<double> published(const Scores& scores, const std::string& system, const std::string& test,
                                const std::string& figure) {
  const bool is_simulated = test == scores.main_test();
  const Words& figures = is_simulated ? kSimulatorFigures : kCorpusFigures;
  const auto row = kRows.find({system, is_simulated ? kSimulator : test});
  const auto column = std::ranges::find(figures, figure);
  if (row == kRows.end() || column == figures.end()) return std::nullopt;
  return row->second[column - figures.begin()];
}

}  // namespace throng::rlhf::exam

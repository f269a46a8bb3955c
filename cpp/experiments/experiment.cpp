#include "experiments/experiment.hpp"

#include <utility>
#include <vector>

#include "experiments/must.hpp"
#include "experiments/paper/experiment.hpp"
#include "experiments/tune.hpp"

namespace throng {

std::unique_ptr<Experiment> make_experiment(const Settings& config) {
  using Factory = std::unique_ptr<Experiment> (*)(const Settings&);
  const std::vector<std::pair<std::string, Factory>> registry = {
      {"must", make_must},
      {"paper", make_paper},
      {"tune", make_tune},
  };
  Settings::Texts names;
  for (const auto& entry : registry) names.push_back(entry.first);
  auto experiment = registry[config.choice("experiment", names)].second(config);
  config.reject_unknown_keys();
  return experiment;
}

}  // namespace throng

#pragma once

#include <deque>

#include "experiments/forecast.hpp"
#include "experiments/rlhf/planner.hpp"

namespace throng::rlhf {

/// The stages that the config asks for. Their batches are estimated from the corpus, since most are made by
/// models that are not trained yet.
Forecast forecast_stages(const Config& config, const Workshop& workshop, std::deque<Planner>& planners);

}  // namespace throng::rlhf

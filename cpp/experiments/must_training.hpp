#pragma once

#include "experiments/must_config.hpp"
#include "experiments/run_folder.hpp"

namespace throng {

/// A `must` experiment among those that train together.
struct MustEntrant {
  const MustConfig* config;
  RunFolder* folder;
};

struct MustTiming {
  int64_t turns = 0;
  double seconds = 0;  ///< Its share of the waves' time.
};

/// Receives an entrant whose runs have all ended, with their final tests.
using MustFinisher = std::function<void(const MustEntrant&, const Json& runs, MustTiming timing)>;

/// Trains the runs of configs that have the same `population_key`, in waves of up to `wave_size` that they
/// share. Each folder holds the state of its own runs only, so it can be resumed alone or among any others.
/// After a request to stop, it saves them and throws `Interrupted`.
void train_must(Environment& environment, const Cast& cast, int wave_size,
                std::span<const MustEntrant> entrants, const MustFinisher& finish);

}  // namespace throng

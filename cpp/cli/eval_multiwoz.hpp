// `throng eval --task multiwoz`.
#pragma once

#include "cli/common.hpp"
#include "text/words.hpp"

namespace throng::cli {

struct MultiwozEval {
  std::string policy;
  Words users;
  std::string goals;  ///< Empty for the default.
  int dialogues;
  int64_t seed;
  std::string transcripts;
  /// These two are for a UBAR model, and empty for the default.
  std::string hearing;
  std::string dtype;
};

void eval_multiwoz(const CommonOptions& common, const MultiwozEval& options);

}  // namespace throng::cli

// What `throng score` does.
#pragma once

#include "multiwoz/score.hpp"

namespace throng {

struct CorpusChoice {
  Path data;
  Path archive;                   ///< Empty for the fetched files.
  std::vector<Path> split_files;  ///< ConvLab-2's, whose dialogues replace the archive's.
  std::string split = "test";     ///< Or "dev", "train" or "all".

  [[nodiscard]] multiwoz::PrepareOptions resolved() const;
};

struct ScoringRequest {
  CorpusChoice corpus;
  Path predictions;
  std::string scorer = "standard";
  Path states;
  Path references;
  bool gold_state = false;
  bool correct_times = false;
};

struct Scoring {
  multiwoz::Scores scores;
  multiwoz::CorpusIdentity corpus;
};

Scoring score_predictions(const ScoringRequest& request);

/// SacreBLEU's default corpus BLEU, from 0 to 100, with one reference for each hypothesis.
double corpus_bleu(const Words& hypotheses, const Words& references);

}  // namespace throng

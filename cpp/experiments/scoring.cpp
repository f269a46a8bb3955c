#include "experiments/scoring.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "data/corpora.hpp"
#include "data/folders.hpp"

namespace throng {

using namespace multiwoz;

PrepareOptions CorpusChoice::resolved() const {
  PrepareOptions options{archive.empty() ? CorpusSource::fetched(data) : CorpusSource{archive, {}},
                         fetched_file(data, kMappingFile), std::nullopt};
  if (!split_files.empty()) options.source.split_files = split_files;
  for (const Split candidate : {Split::kTrain, Split::kDev, Split::kTest}) {
    if (split == split_name(candidate)) options.split = candidate;
  }
  require(options.split || split == "all", "the split must be test, dev or train, not \"{}\"", split);
  return options;
}

Scoring score_predictions(const ScoringRequest& request) {
  const bool is_standard = request.scorer == "standard";
  require(is_standard || request.scorer == "ubar", "the scorer must be standard or ubar, not \"{}\"",
          request.scorer);
  require(is_standard || (request.states.empty() && request.references.empty()),
          "--states and --references are for the standard scorer");
  require(!is_standard || !request.correct_times,
          "--correct-train-times is for --scorer ubar; the standard scorer compares times correctly");
  const Predictions predictions = read_predictions(request.predictions);
  const PreparedCorpus corpus = prepare_corpus(request.corpus.resolved(), cache_folder());
  const TrainTimes times = request.correct_times ? TrainTimes::kCorrect : TrainTimes::kReversed;
  return {is_standard ? standard_scores(corpus, predictions,
                                        {fetched_file(request.corpus.data, kBookedDomainsFile),
                                         request.gold_state, request.states, request.references})
                      : ubar_scores(corpus, predictions, {request.gold_state, times}),
          corpus.identity};
}

double corpus_bleu(const Words& hypotheses, const Words& references) {
  require(hypotheses.size() == references.size(), "there are {} hypotheses and {} references",
          hypotheses.size(), references.size());
  const auto spaced = [](std::string text) {
    std::ranges::replace(text, '\n', ' ');
    return spaced_13a(text);
  };
  BleuCounts counts;
  for (size_t i = 0; i < hypotheses.size(); ++i) counts.add(spaced(hypotheses[i]), spaced(references[i]));
  return counts.sacrebleu();
}

}  // namespace throng

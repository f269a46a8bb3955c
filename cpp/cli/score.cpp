// `throng score`, `throng predict` and `throng data prepare`: MultiWOZ's corpus scores, a UBAR model's
// responses to score, and the pre-processing.
#include "multiwoz/score.hpp"

#include <CLI/CLI.hpp>
#include <map>

#include "cli/common.hpp"
#include "core/error.hpp"
#include "data/folders.hpp"
#include "experiments/scoring.hpp"
#include "multiwoz/output.hpp"
#include "ubar/decoding.hpp"
#include "ubar/online_folder.hpp"

namespace throng::cli {
namespace {

using namespace multiwoz;

struct CorpusOptions {
  CommonOptions common;
  std::string archive;
  std::vector<std::string> split_files;
  std::string split;

  void add_to(CLI::App& command, const std::vector<std::string>& splits) {
    split = splits.front();
    command.add_option("--split", split, "Which dialogues")
        ->check(CLI::IsMember(splits))
        ->capture_default_str();
    command.add_option("--corpus", archive,
                       "A MultiWOZ 2.0 or 2.1 archive or folder, in place of the fetched files");
    command
        .add_option("--split-file", split_files,
                    "A split file of ConvLab-2, whose dialogues replace the archive's")
        ->allow_extra_args(false);
    common.add_to(command);
  }

  [[nodiscard]] CorpusChoice choice() const {
    return {common.data_folder(), archive, {split_files.begin(), split_files.end()}, split};
  }
};

struct ScoreOptions {
  CorpusOptions corpus;
  ScoringRequest request;
  bool failures = false;
};

void score(ScoreOptions& options) {
  options.request.corpus = options.corpus.choice();
  const auto [scores, corpus] = score_predictions(options.request);
  for (const std::string& warning : scores.warnings) fmt::print(stderr, "warning: {}\n", warning);
  fmt::print("{}", options.corpus.common.json ? scores_json(scores, corpus)
                                              : scores_text(scores, corpus, options.failures));
}

const std::map<std::string, ubar::Setting>& settings() {
  static const std::map<std::string, ubar::Setting> all{{"response", ubar::Setting::kResponse},
                                                        {"policy", ubar::Setting::kPolicy},
                                                        {"end-to-end", ubar::Setting::kEndToEnd}};
  return all;
}

struct PredictOptions {
  CorpusOptions corpus;
  std::string model;
  std::string out;
  std::string setting = "end-to-end";
  std::string dtype = "fp32";
  int dialogues = 0;
  bool reversed_times = false;
};

void predict(const PredictOptions& options) {
  require(!std::filesystem::exists(options.out), "{} exists: choose another --out", options.out);
  // A folder that cannot be written to should fail now, not after the work.
  write_atomically(options.out, "");
  std::filesystem::remove(options.out);
  PrepareOptions resolved = options.corpus.choice().resolved();
  if (options.reversed_times) resolved.times = TrainTimes::kReversed;
  const auto backend = options.corpus.common.open_backend();
  const auto model = ubar::LoadedModel::load(*backend, options.model, options.dtype);
  const PreparedCorpus corpus = prepare_corpus(resolved, cache_folder());
  const ubar::Dialogues dialogues = ubar::dialogues_of(corpus, resolved.split.value(), options.dialogues);
  const ubar::Setting setting = settings().at(options.setting);
  const ubar::Decoded decoded =
      ubar::decode(*model.generator, model.format, DamdDatabase(corpus.cleaned_databases, resolved.times),
                   dialogues, setting);
  write_predictions(options.out, decoded.predictions);
  if (options.corpus.common.json) {
    fmt::print(R"({{"setting":"{}","split":"{}","dialogues":{},"turns":{},"well_formed":{}}}{})",
               options.setting, options.corpus.split, dialogues.size(), decoded.turns, decoded.well_formed,
               '\n');
    return;
  }
  fmt::print("Wrote {} turns of {} {} dialogues in the {} setting; {} replies are well formed.\n",
             decoded.turns, dialogues.size(), options.corpus.split, options.setting, decoded.well_formed);
  fmt::print("To score them: throng score {} --split {}{}\n", options.out, options.corpus.split,
             setting == ubar::Setting::kEndToEnd ? "" : " --gold-state");
}

struct PreparationOptions {
  CorpusOptions corpus;
  std::string out;
  std::string predictions;
  bool reversed_times = false;
  bool measure = false;
};

void prepare(const PreparationOptions& options) {
  PrepareOptions resolved = options.corpus.choice().resolved();
  if (options.reversed_times) resolved.times = TrainTimes::kReversed;
  const PreparedCorpus corpus = prepare_corpus(resolved);
  Ordered<RebuildQuality> quality;
  if (options.measure) {
    const Corpus annotated = read_corpus(resolved.source, resolved.split);
    quality = {{"spans", measure_rebuilding(annotated, Hidden::kSpans)},
               {"spans_and_slots", measure_rebuilding(annotated, Hidden::kSpansAndSlots)}};
    require(quality.front().second.spans.annotated > 0,
            "--measure-rebuilding needs dialogues that have spans");
  }
  if (!options.out.empty()) write_prepared(options.out, corpus);
  if (!options.predictions.empty()) write_predictions(options.predictions, gold_predictions(corpus));
  fmt::print("{}",
             options.corpus.common.json ? summary_json(corpus, quality) : summary_text(corpus, quality));
}

}  // namespace

void add_score_command(CLI::App& app) {
  const auto options = std::make_shared<ScoreOptions>();
  CLI::App* command = app.add_subcommand("score", "Score a system's responses on the MultiWOZ corpus");
  command
      ->add_option("predictions", options->request.predictions,
                   "A file in the standardised evaluator's format")
      ->required();
  command->add_option("--scorer", options->request.scorer, "Whose rules to score by")
      ->check(CLI::IsMember({"standard", "ubar"}))
      ->capture_default_str();
  command->add_flag("--failures", options->failures, "List the dialogues that failed, and why");
  command->add_flag("--gold-state", options->request.gold_state,
                    "Query with the corpus's states, not the predicted ones");
  command->add_option("--states", options->request.states, "Query with the gold states in this file");
  command->add_option("--references", options->request.references,
                      "Take the references for BLEU from this file");
  command->add_flag("--correct-train-times", options->request.correct_times,
                    "Make UBAR's scorer compare train times the right way round");
  options->corpus.add_to(*command, {"test", "dev", "train"});
  command->callback([options] { score(*options); });
}

void add_predict_command(CLI::App& app) {
  const auto options = std::make_shared<PredictOptions>();
  CLI::App* command = app.add_subcommand("predict", "Write a UBAR model's responses to the MultiWOZ corpus");
  command->add_option("--model", options->model, "A Hugging Face folder")->required();
  command->add_option("--out", options->out, "A new file, for throng score")->required();
  command
      ->add_option("--setting", options->setting,
                   "What the model writes: the response; acts too (policy); or the belief too (end-to-end)")
      ->check(CLI::IsMember(settings()))
      ->capture_default_str();
  command->add_option("--dialogues", options->dialogues, "Take a fixed sample of this many, not all")
      ->check(CLI::Range(1, INT32_MAX));
  command->add_option("--dtype", options->dtype, "fp32, or on a GPU the much faster bf16")
      ->capture_default_str();
  command->add_flag("--reversed-train-times", options->reversed_times,
                    "For a model whose training data counts trains with DAMD's reversed comparison of times");
  options->corpus.add_to(*command, {"test", "dev", "train"});
  command->callback([options] { predict(*options); });
}

void add_prepare_command(CLI::App& data) {
  const auto options = std::make_shared<PreparationOptions>();
  CLI::App* command = data.add_subcommand("prepare", "Pre-process MultiWOZ as DAMD and UBAR do");
  command->add_option("--out", options->out, "Write the pre-processed dialogues to this JSON file");
  command->add_option("--predictions", options->predictions,
                      "Write the corpus's own responses as a file to score");
  command->add_flag("--reversed-train-times", options->reversed_times,
                    "Count matching trains with DAMD's reversed comparison of times");
  command->add_flag("--measure-rebuilding", options->measure, "Hide the annotation, rebuild it, and compare");
  options->corpus.add_to(*command, {"all", "train", "dev", "test"});
  command->callback([options] { prepare(*options); });
}

}  // namespace throng::cli

#include "ubar/online_folder.hpp"

#include "core/progress.hpp"
#include "data/folders.hpp"
#include "nn/language_model.hpp"
#include "ubar/online.hpp"

namespace throng::ubar {

LoadedModel LoadedModel::load(Backend& backend, const Path& folder, const std::string& dtype) {
  const GeneratorOptions options{.dtype = choose_dtype(dtype, backend.device())};
  require(std::filesystem::is_regular_file(folder / "config.json"),
          "{} is not a model's folder: it has no config.json", folder.string());
  LanguageModel model = LanguageModel::load(folder.string());
  const auto format = [&] {
    try {
      return Format(std::move(model.tokenizer), model.weights.config.positions);
    } catch (const Error& error) {
      fail("{}: {}", folder.string(), error.what());
    }
  };
  return {format(), std::make_unique<Generator>(backend, model.weights, options)};
}

Hearing hearing_named(const std::string& name) {
  require(name == "acts" || name == "text", "the hearing is acts or text, not \"{}\"", name);
  return name == "acts" ? Hearing::kActs : Hearing::kText;
}

Tested test_folder(Backend& backend, const multidomain::World& world, const Path& data_folder,
                   const multidomain::Trial& trial, const FolderTest& test) {
  const LoadedModel model = LoadedModel::load(backend, test.folder, test.dtype);
  const multiwoz::PreparedCorpus corpus = multiwoz::prepare_corpus(
      multiwoz::PrepareOptions::fetched(data_folder, multiwoz::Split::kTrain), cache_folder());
  Online online(backend, world, corpus, data_folder, model.format);
  Progress progress("talking", "dialogues", trial.dialogues * std::ssize(trial.users));
  const Meeting meeting{.goals = trial.goals,
                        .users = trial.users,
                        .dialogues = trial.dialogues,
                        .series = trial.series,
                        .hearing = test.hearing,
                        .keep_conversations = test.transcribe,
                        .on_progress = [&](int64_t ended) { progress.update(ended); }};
  Tested tested;
  tested.verdicts.resize(trial.users.size());
  tested.transcripts.resize(trial.users.size());
  for (int position = 0; const Met& met : online.play(*model.generator, meeting)) {
    tested.verdicts[met.user].push_back(met.verdict);
    if (test.transcribe) tested.transcripts[met.user].push_back(online.transcript(meeting, position, met));
    ++position;
  }
  return tested;
}

}  // namespace throng::ubar

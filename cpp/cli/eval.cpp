#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/common.hpp"
#include "cli/eval_multiwoz.hpp"
#include "experiments/statistics.hpp"
#include "report/text_table.hpp"
#include "rl/act_classifier.hpp"
#include "rl/transcript.hpp"
#include "users/kinds.hpp"

namespace throng::cli {
namespace {

constexpr int kMaxDialogues = 100000000;
constexpr int kMaxTranscripts = 1000000;

struct EvalOptions : CommonOptions {
  std::string task = "restaurant";
  std::string policy;
  Words users;
  int dialogues = 2000;
  int64_t seed = 0;
  std::string classifier;
  std::string models;
  std::string transcripts;
  std::string goals;
  std::string hearing;
  std::string dtype;
  bool no_cache = false;
  bool language = false;
};

/// A policy in a run folder is tested with the classifier that it was trained with.
TensorFile classifier_for(Backend& backend, const Task& task, const EvalOptions& options) {
  const Path beside_policy =
      std::filesystem::absolute(options.policy).parent_path().parent_path().parent_path() /
      "classifier.safetensors";
  const bool in_run_folder = beside_policy.parent_path().filename() == "checkpoints" &&
                             Path(options.policy).extension() == ".safetensors" &&
                             std::filesystem::exists(beside_policy);
  if (options.classifier.empty() && !in_run_folder) return act_classifier(backend, task);
  return load_act_classifier(options.classifier.empty() ? beside_policy : Path(options.classifier), task);
}

UserKinds user_kinds(const EvalOptions& options) {
  if (options.models.empty()) return {};
  const Settings models = Settings::load(options.models).section("models");
  UserKinds kinds(models);
  models.reject_unknown_keys();
  return kinds;
}

void print_table(const Words& users, const Evaluation& evaluation, int dialogues) {
  const auto cell = [&](double percent) { return plus_minus(rate_interval(percent, dialogues)); };
  std::vector<TableRow> rows;
  for (size_t user = 0; user < users.size(); ++user) {
    const Score& score = evaluation.scores[user];
    rows.push_back(
        {users[user], cell(score.success), cell(score.strict_success), fmt::format("{:.2f}", score.turns)});
  }
  fmt::print("Success in % over {} dialogues with each user, ± 95% interval.\n\n{}", dialogues,
             text_table({"user", "success", "strict", "turns"}, rows));
}

Json scores_as_json(const Words& users, const Evaluation& evaluation, int dialogues) {
  Json out;
  for (size_t user = 0; user < users.size(); ++user) {
    const Score& score = evaluation.scores[user];
    for (const auto& [name, percent] : {std::pair<std::string, double>{"success", score.success},
                                        {"strict_success", score.strict_success}}) {
      const Interval interval = rate_interval(percent, dialogues);
      out[name][users[user]] = percent;
      out[name + "_interval"][users[user]] = {interval.low, interval.high};
    }
    out["turns"][users[user]] = score.turns;
    for (int ending = index_of(Ending::kUnsatisfied); ending < kEndings; ++ending)
      out["failures"][users[user]][kEndingNames[ending]] = score.failures[ending];
  }
  return out;
}

void print_language(const Words& users, const std::vector<Diversity>& speakers) {
  std::vector<TableRow> rows;
  for (size_t user = 0; user < speakers.size(); ++user) {
    const Diversity& speaker = speakers[user];
    rows.push_back({users[user], fmt::format("{:.2f}", speaker.mean_length()),
                    std::to_string(speaker.vocabulary()), fmt::format("{:.2f}", speaker.distinct(1)),
                    fmt::format("{:.2f}", speaker.distinct(2)), fmt::format("{:.2f}", speaker.entropy(4))});
  }
  fmt::print("\nThe users' language: length in tokens, DIST-n in %, ENT-4 in nats.\n\n{}",
             text_table({"user", "length", "vocabulary", "DIST-1", "DIST-2", "ENT-4"}, rows));
}

Json language_as_json(const Words& users, const std::vector<Diversity>& speakers) {
  Json out;
  for (size_t user = 0; user < speakers.size(); ++user) {
    const Diversity& speaker = speakers[user];
    out[users[user]] = {{"utterances", speaker.utterances()}, {"length", speaker.mean_length()},
                        {"vocabulary", speaker.vocabulary()}, {"dist_1", speaker.distinct(1)},
                        {"dist_2", speaker.distinct(2)},      {"ent_4", speaker.entropy(4)}};
  }
  return out;
}

void eval(const EvalOptions& options) {
  const bool transcribe = !options.transcripts.empty();
  require(!transcribe || !std::filesystem::exists(options.transcripts),
          "{} exists: choose another --transcripts", options.transcripts);
  if (options.task == "multiwoz") {
    require(options.classifier.empty() && options.models.empty() && !options.no_cache && !options.language,
            "--classifier, --models, --no-cache and --language do not apply to --task multiwoz");
    return eval_multiwoz(options, {options.policy, options.users, options.goals, options.dialogues,
                                   options.seed, options.transcripts, options.hearing, options.dtype});
  }
  require(options.goals.empty(), "--goals applies to --task multiwoz only");
  require(options.hearing.empty() && options.dtype.empty(),
          "--hearing and --dtype apply to --task multiwoz only");
  const auto backend = options.open_backend();
  Task task = Task::load(options.task, options.data_folder());
  const TestedPolicy policy = TestedPolicy::named(options.policy, task);
  user_kinds(options).add(*backend, task, options.users);
  const Words users = options.users.empty() ? task.users : options.users;
  const Trial trial{cast_of(task, users), options.dialogues, static_cast<uint64_t>(options.seed),
                    transcribe || options.language};
  require(!trial.keep_outcomes || options.dialogues * trial.cast.size <= kMaxTranscripts,
          "{} takes at most {} dialogues in all", transcribe ? "--transcripts" : "--language",
          kMaxTranscripts);
  const TensorFile classifier = classifier_for(*backend, task, options);
  fmt::print(stderr, "policy: {}\nclassifier: {}\n", options.policy, classifier.origin());

  Environment environment(*backend, task, classifier,
                          options.no_cache ? 0 : Environment::kDefaultCacheEntries);
  const Evaluation evaluation = evaluate(environment, policy, trial);
  if (transcribe) {
    std::string text;
    for (size_t index = 0; index < evaluation.outcomes.size(); ++index)
      text += throng::transcribe(environment, evaluation, index).text() + "\n";
    write_atomically(options.transcripts, text);
  }
  const auto speakers = [&] { return user_language(environment, evaluation); };
  if (!options.json) {
    print_table(users, evaluation, options.dialogues);
    if (options.language) print_language(users, speakers());
    return;
  }
  Json out = scores_as_json(users, evaluation, options.dialogues);
  if (options.language) out["language"] = language_as_json(users, speakers());
  out.update({{"dialogues", options.dialogues},
              {"seed", options.seed},
              {"simulator_version", kSimulatorVersion},
              {"classifier", describe_act_classifier(classifier)}});
  fmt::print("{}\n", out.dump());
}

}  // namespace

void add_eval_command(CLI::App& app) {
  const auto options = std::make_shared<EvalOptions>();
  CLI::App& command = *app.add_subcommand("eval", "Test a policy against simulated users");
  command.add_option("--task", options->task, "restaurant, sample, multiwoz, or a task folder")
      ->capture_default_str();
  command.add_option("--goals", options->goals,
                     "For multiwoz: generated (the default), test, test-plain and so on");
  command
      .add_option("--policy", options->policy,
                  "A checkpoint file, rule or random; for multiwoz also tell-all, or a UBAR model's folder")
      ->required();
  command
      .add_option(
          "--hearing", options->hearing,
          "For a UBAR model: text (the default) counts an act only if the response has its placeholder; "
          "acts counts all")
      ->check(CLI::IsMember({"text", "acts"}));
  command.add_option("--dtype", options->dtype, "For a UBAR model: fp32 (the default), or on a GPU bf16");
  command
      .add_option("--users", options->users,
                  "Names with commas between; by default all that need no training")
      ->delimiter(',');
  command.add_option("--dialogues", options->dialogues, "With each user")
      ->check(CLI::Range(1, kMaxDialogues))
      ->capture_default_str();
  command.add_option("--seed", options->seed)
      ->check(CLI::Range(int64_t{0}, int64_t{1} << 53))
      ->capture_default_str();
  command.add_option("--classifier", options->classifier,
                     "An act classifier; by default the policy's own, or the task's");
  command.add_option("--models", options->models,
                     "A config whose [models] sets the size and training of users' networks");
  command.add_flag("--no-cache", options->no_cache,
                   "Send every request through its network; the dialogues are the same");
  command.add_option("--transcripts", options->transcripts, "Save the dialogues to this new text file");
  command.add_flag("--language", options->language, "Also measure the length and variety of what users say");
  options->add_to(command);
  command.callback([options] { eval(*options); });
}

}  // namespace throng::cli

#include "experiments/assessment.hpp"

#include <nlohmann/json.hpp>

#include "experiments/chosen_task.hpp"
#include "experiments/statistics.hpp"
#include "outside/search.hpp"
#include "report/text_table.hpp"
#include "rl/policy_classifier.hpp"
#include "rl/transcript.hpp"

namespace throng {
namespace {

constexpr int kMaxTranscripts = 1000000;

std::string score_table(const Words& users, const Evaluation& evaluation, int dialogues) {
  const auto cell = [&](double percent) { return plus_minus(rate_interval(percent, dialogues)); };
  std::vector<TableRow> rows;
  for (size_t user = 0; user < users.size(); ++user) {
    const Score& score = evaluation.scores[user];
    rows.push_back(
        {users[user], cell(score.success), cell(score.strict_success), fmt::format("{:.2f}", score.turns)});
  }
  return fmt::format("Success in % over {} dialogues with each user, ± 95% interval.\n\n{}", dialogues,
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

std::string language_table(const Words& users, const std::vector<Diversity>& speakers) {
  std::vector<TableRow> rows;
  for (size_t user = 0; user < speakers.size(); ++user) {
    const Diversity& speaker = speakers[user];
    rows.push_back({users[user], fmt::format("{:.2f}", speaker.mean_length()),
                    std::to_string(speaker.vocabulary()), fmt::format("{:.2f}", speaker.distinct(1)),
                    fmt::format("{:.2f}", speaker.distinct(2)), fmt::format("{:.2f}", speaker.entropy(4))});
  }
  return fmt::format("\nThe users' language: length in tokens, DIST-n in %, ENT-4 in nats.\n\n{}",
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

Assessment assess_search(const std::shared_ptr<Backend>& backend, const AssessmentRequest& request) {
  require(request.goals.empty(), "--goals applies to --task multiwoz only");
  require(request.hearing.empty() && request.dtype.empty(),
          "--hearing and --dtype apply to --task multiwoz only");
  require(!request.convlab_faults, "only the multiwoz task has ConvLab-2's faults");
  Task task = Task::load(request.task, request.data);
  TestedPolicy policy = request.outside_policy ? TestedPolicy{} : TestedPolicy::named(request.policy, task);
  TaskChoice choice = static_cast<const TaskChoice&>(request);
  choice.classifier = classifier_file(request.policy, request.classifier);
  const ChosenSearchTask chosen(backend, std::move(task), choice);
  const Trial trial{chosen.cast, request.dialogues, static_cast<uint64_t>(request.seed),
                    request.transcribe || request.language};
  require(!trial.keep_outcomes || request.dialogues * trial.cast.size <= kMaxTranscripts,
          "{} takes at most {} dialogues in all", request.transcribe ? "--transcripts" : "--language",
          kMaxTranscripts);
  if (request.outside_policy) {
    policy = outside::tested(backend, chosen.environment, *request.outside_policy, trial.seed);
  } else {
    fmt::print(stderr, "policy: {}\nclassifier: {}\n", request.policy, chosen.classifier.origin());
  }

  Environment& environment = *chosen.environment;
  const Evaluation evaluation = evaluate(environment, policy, trial);
  Assessment result{{}, score_table(chosen.users, evaluation, request.dialogues), {}};
  for (size_t index = 0; request.transcribe && index < evaluation.outcomes.size(); ++index)
    result.transcripts.push_back(transcribe(environment, evaluation, index).text());
  Json out = scores_as_json(chosen.users, evaluation, request.dialogues);
  if (request.language) {
    const std::vector<Diversity> speakers = user_language(environment, evaluation);
    result.tables += language_table(chosen.users, speakers);
    out["language"] = language_as_json(chosen.users, speakers);
  }
  out.update({{"dialogues", request.dialogues},
              {"seed", request.seed},
              {"simulator_version", kSimulatorVersion},
              {"classifier", describe_act_classifier(chosen.classifier)}});
  result.json = out.dump();
  return result;
}

}  // namespace

Assessment assess(const std::shared_ptr<Backend>& backend, const AssessmentRequest& request) {
  require(request.dialogues >= 1 && request.dialogues <= AssessmentRequest::kMostDialogues,
          "a test has 1 to {} dialogues with each user, not {}", AssessmentRequest::kMostDialogues,
          request.dialogues);
  require(request.seed >= 0, "the seed must not be negative");
  return request.is_multiwoz() ? assess_multiwoz(backend, request) : assess_search(backend, request);
}

}  // namespace throng

#include <nlohmann/json.hpp>

#include "data/json.hpp"
#include "experiments/assessment.hpp"
#include "experiments/chosen_task.hpp"
#include "experiments/statistics.hpp"
#include "multidomain/network.hpp"
#include "multidomain/scripts.hpp"
#include "multidomain/transcript.hpp"
#include "report/text_table.hpp"
#include "ubar/online_folder.hpp"

namespace throng {
namespace {

using multidomain::Encoding;
using multidomain::Scores;
using multidomain::Script;
using multidomain::Simulator;

constexpr int64_t kMaxTranscripts = 200000;

std::string score_table(const Words& users, const std::vector<Scores>& scores, const std::string& goals,
                        int dialogues) {
  const auto rate = [&](double percent) { return plus_minus(rate_interval(percent, dialogues)); };
  const auto figure = [](double value) { return std::isnan(value) ? "n/a" : fmt::format("{:.1f}", value); };
  std::vector<TableRow> rows;
  for (size_t user = 0; user < users.size(); ++user) {
    const Scores& own = scores[user];
    rows.push_back({users[user], rate(own.success), rate(own.strict_success), rate(own.complete),
                    figure(own.book_rate), figure(own.precision), figure(own.recall), figure(own.f1),
                    fmt::format("{:.2f}", own.utterances), fmt::format("{:.2f}", own.unasked)});
  }
  return fmt::format("Rates in % over {} dialogues with each user, on {} goals, ± 95% interval.\n\n{}",
                     dialogues, goals,
                     text_table({"user", "success", "strict", "complete", "book rate", "precision", "recall",
                                 "F1", "utterances", "unasked"},
                                rows));
}

Json scores_as_json(const Words& users, const std::vector<Scores>& scores, int dialogues) {
  Json out;
  for (size_t user = 0; user < users.size(); ++user) {
    for (const auto& [name, value] : scores[user].named()) {
      out[name][users[user]] = value;
      if (name != "success" && name != "strict_success" && name != "complete") continue;
      const Interval interval = rate_interval(value, dialogues);
      out[name + "_interval"][users[user]] = {interval.low, interval.high};
    }
  }
  return out;
}

void note_repeated_goals(const multidomain::World& world, const multidomain::Trial& trial) {
  if (trial.goals.split == multidomain::GoalSource::kGenerated) return;
  const int distinct = world.tables().splits[trial.goals.split].count;
  if (trial.dialogues > distinct)
    fmt::print(stderr, "note: the {} goals repeat; intervals hold for these goals only\n", distinct);
}

/// A policy of any kind, loaded. It plays a trial in a simulator.
using Contestant =
    std::function<ubar::Tested(const std::shared_ptr<const Simulator>&, const multidomain::Trial&)>;

/// Adds the transcripts if they are wanted, by playing each dialogue again with `system(user, index)`.
ubar::Tested with_transcripts(multidomain::Verdicts verdicts, const Simulator& simulator,
                              const multidomain::Trial& trial, const AssessmentRequest& request,
                              const std::function<multidomain::System(int, int)>& system) {
  ubar::Tested tested{std::move(verdicts), {}};
  if (!request.transcribe) return tested;
  const multidomain::Transcriber transcriber(simulator.world(), request.data);
  for (int user = 0; user < std::ssize(trial.users); ++user) {
    auto& own = tested.transcripts.emplace_back();
    for (int index = 0; index < trial.dialogues; ++index)
      own.push_back(transcriber.transcript(trial, user, index, system(user, index)));
  }
  return tested;
}

Contestant scripted(Script script, const AssessmentRequest& request) {
  return [script, &request](const auto& simulator, const multidomain::Trial& trial) {
    return with_transcripts(
        simulator->play(script, trial), *simulator, trial, request,
        [&](int /*user*/, int /*index*/) { return scripted_system(simulator->world().tables(), script); });
  };
}

/// `play(simulator, trial, log)` gives the verdicts of a policy over the 209 actions.
template <class Play>
Contestant recorded(Encoding encoding, const AssessmentRequest& request, Play play) {
  return [encoding, &request, play = std::move(play)](const auto& simulator,
                                                      const multidomain::Trial& trial) {
    multidomain::ActionLog log;
    return with_transcripts(play(simulator, trial, request.transcribe ? &log : nullptr), *simulator, trial,
                            request, [&](int user, int index) {
                              return recorded_system(simulator->world().tables(), encoding, log[user][index]);
                            });
  };
}

/// Adds to `settings` what the results must say of the policy.
Contestant contestant_for(const std::shared_ptr<Backend>& backend, const AssessmentRequest& request,
                          Json& settings) {
  const std::optional<Script> script = multidomain::script_named(request.policy);
  const bool speaks = !script && std::filesystem::is_directory(request.policy);
  require(speaks || (request.hearing.empty() && request.dtype.empty()),
          "--hearing and --dtype apply to a UBAR model's folder only");
  if (request.outside_policy) {
    const Encoding encoding = request.convlab_faults ? Encoding::kConvlab : Encoding::kCorrected;
    return recorded(encoding, request, [&, encoding](const auto& simulator, const auto& trial, auto* log) {
      return outside::play(backend, simulator, *request.outside_policy, encoding, trial, log);
    });
  }
  require(!request.convlab_faults, "a checkpoint or a script has its own faults, which cannot be chosen");
  require(
      script || speaks || std::filesystem::is_regular_file(request.policy),
      "--policy takes rule, tell-all, random, a checkpoint or a UBAR model's folder, and there is no file {}",
      request.policy);
  fmt::print(stderr, "policy: {}\n", request.policy);
  if (script) return scripted(*script, request);
  if (speaks) {
    const std::string hearing = request.hearing.empty() ? "text" : request.hearing;
    const ubar::FolderTest test{request.policy, request.dtype.empty() ? "fp32" : request.dtype,
                                ubar::hearing_named(hearing), request.transcribe};
    fmt::print(stderr, "hearing: {}\n", hearing);
    settings.update({{"hearing", hearing}, {"dtype", test.dtype}});
    return [&, test](const auto& simulator, const multidomain::Trial& trial) {
      return ubar::test_folder(*backend, simulator->world(), request.data, trial, test);
    };
  }
  const auto network =
      std::make_shared<multidomain::Network>(multidomain::Network::load(*backend, request.policy));
  return recorded(network->shape().encoding, request,
                  [network](const auto& simulator, const auto& trial, auto* log) {
                    return play(*simulator, *network, trial, log);
                  });
}

}  // namespace

Assessment assess_multiwoz(const std::shared_ptr<Backend>& backend, const AssessmentRequest& request) {
  require(!request.language, "the multiwoz task has no language statistics");
  const std::string goals = request.goals.empty() ? multidomain::goal_source_names().front() : request.goals;
  const outside::MultiwozRules rules = multiwoz_users(request);
  const Words& users = rules.user_names;
  const multidomain::Trial trial{multidomain::goal_source(goals), rules.users, request.dialogues,
                                 series_of(request.seed, multidomain::Stream::kEvaluation)};
  const int64_t limit = request.transcribe ? kMaxTranscripts : AssessmentRequest::kMostDialogues;
  require(request.dialogues * std::ssize(users) <= limit, "{} takes at most {} dialogues in all",
          request.transcribe ? "--transcripts" : "a test", limit);

  Json settings = Json::object();
  const Contestant contestant = contestant_for(backend, request, settings);
  const auto simulator = multiwoz_simulator(backend, request.data);
  const multidomain::World& world = simulator->world();
  note_repeated_goals(world, trial);
  const ubar::Tested tested = contestant(simulator, trial);

  Assessment result;
  for (size_t user = 0; user < tested.transcripts.size(); ++user) {
    int index = 0;
    for (const multidomain::Transcript& transcript : tested.transcripts[user])
      result.transcripts.push_back(
          fmt::format("# {}, dialogue {}\n{}", users[user], index++, transcript.text()));
  }
  std::vector<Scores> scores;
  for (const auto& own : tested.verdicts) scores.push_back(Scores::of(own));
  result.tables = score_table(users, scores, goals, request.dialogues);
  Json out = scores_as_json(users, scores, request.dialogues);
  out.update({{"dialogues", request.dialogues},
              {"seed", request.seed},
              {"goals", goals},
              {"simulator_version", multidomain::kVersion},
              {"data", world.hash()}});
  out.update(settings);
  result.json = out.dump(-1, ' ', false, Json::error_handler_t::replace);
  return result;
}

}  // namespace throng

#include "cli/eval_multiwoz.hpp"

#include <map>
#include <nlohmann/json.hpp>

#include "data/json.hpp"
#include "experiments/statistics.hpp"
#include "multidomain/network.hpp"
#include "multidomain/transcript.hpp"
#include "report/text_table.hpp"
#include "ubar/online_folder.hpp"

namespace throng::cli {
namespace {

using multidomain::Scores;
using multidomain::Script;

constexpr int64_t kMaxTranscripts = 200000;
constexpr int64_t kMaxDialogues = 100000000;

void print_table(const Words& users, const std::vector<Scores>& scores, const std::string& goals,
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
  fmt::print("Rates in % over {} dialogues with each user, on {} goals, ± 95% interval.\n\n{}", dialogues,
             goals,
             text_table({"user", "success", "strict", "complete", "book rate", "precision", "recall", "F1",
                         "utterances", "unasked"},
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

}  // namespace

void eval_multiwoz(const CommonOptions& common, const MultiwozEval& options) {
  const std::map<std::string, Script> scripts{
      {"rule", Script::kRule}, {"tell-all", Script::kTellAll}, {"random", Script::kRandom}};
  const bool scripted = scripts.contains(options.policy);
  const bool speaks = !scripted && std::filesystem::is_directory(options.policy);
  require(
      scripted || speaks || std::filesystem::is_regular_file(options.policy),
      "--policy takes rule, tell-all, random, a checkpoint or a UBAR model's folder, and there is no file {}",
      options.policy);
  require(speaks || (options.hearing.empty() && options.dtype.empty()),
          "--hearing and --dtype apply to a UBAR model's folder only");
  const std::string hearing = options.hearing.empty() ? "text" : options.hearing;
  const std::string dtype = options.dtype.empty() ? "fp32" : options.dtype;
  const std::string goals = options.goals.empty() ? multidomain::goal_source_names().front() : options.goals;
  multidomain::Trial trial{multidomain::goal_source(goals),
                           {},
                           options.dialogues,
                           series_of(options.seed, multidomain::Stream::kEvaluation)};
  Words users;
  for (const std::string& user : options.users.empty() ? Words{"agenda"} : options.users) {
    users.push_back(multidomain::name_of_user(user));
    require(std::ranges::count(users, users.back()) == 1, "--users names {} twice", users.back());
    trial.users.push_back(multidomain::load_user(user));
  }
  const bool transcribe = !options.transcripts.empty();
  const int64_t limit = transcribe ? kMaxTranscripts : kMaxDialogues;
  require(options.dialogues * std::ssize(users) <= limit, "{} takes at most {} dialogues in all",
          transcribe ? "--transcripts" : "a test", limit);

  const auto backend = common.open_backend();
  std::optional<multidomain::Network> network;
  if (!scripted && !speaks) network = multidomain::Network::load(*backend, options.policy);
  const auto world = multidomain::World::load(common.data_folder());
  fmt::print(stderr, "policy: {}\n", options.policy);
  if (trial.goals.split != multidomain::GoalSource::kGenerated) {
    const int distinct = world.tables().splits[trial.goals.split].count;
    if (options.dialogues > distinct)
      fmt::print(stderr, "note: the {} goals repeat; intervals hold for these goals only\n", distinct);
  }
  multidomain::Verdicts verdicts;
  const auto write_transcripts = [&](const auto& transcript_of) {
    std::string text;
    for (int user = 0; user < std::ssize(users); ++user) {
      for (int index = 0; index < options.dialogues; ++index)
        text += fmt::format("# {}, dialogue {}\n{}\n", users[user], index, transcript_of(user, index).text());
    }
    write_atomically(options.transcripts, text);
  };
  if (speaks) {
    fmt::print(stderr, "hearing: {}\n", hearing);
    const ubar::Tested tested =
        ubar::test_folder(*backend, world, common.data_folder(), trial,
                          {options.policy, dtype, ubar::hearing_named(hearing), transcribe});
    verdicts = tested.verdicts;
    if (transcribe) write_transcripts([&](int user, int index) { return tested.transcripts[user][index]; });
  } else {
    const multidomain::Simulator simulator(*backend, world);
    multidomain::ActionLog log;
    verdicts = scripted ? simulator.play(scripts.at(options.policy), trial)
                        : play(simulator, *network, trial, transcribe ? &log : nullptr);
    if (transcribe) {
      const multidomain::Transcriber transcriber(world, common.data_folder());
      write_transcripts([&](int user, int index) {
        const multidomain::System system =
            scripted ? scripted_system(world.tables(), scripts.at(options.policy))
                     : recorded_system(world.tables(), network->shape().encoding, log[user][index]);
        return transcriber.transcript(trial, user, index, system);
      });
    }
  }

  std::vector<Scores> scores;
  for (const auto& own : verdicts) scores.push_back(Scores::of(own));
  if (!common.json) return print_table(users, scores, goals, options.dialogues);
  Json out = scores_as_json(users, scores, options.dialogues);
  out.update({{"dialogues", options.dialogues},
              {"seed", options.seed},
              {"goals", goals},
              {"simulator_version", multidomain::kVersion},
              {"data", world.hash()}});
  if (speaks) out.update({{"hearing", hearing}, {"dtype", dtype}});
  fmt::print("{}\n", out.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace throng::cli

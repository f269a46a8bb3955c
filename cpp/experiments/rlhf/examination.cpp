#include "experiments/rlhf/examination.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "core/error.hpp"
#include "data/corpora.hpp"
#include "experiments/interrupt.hpp"
#include "experiments/rlhf/ledger.hpp"
#include "experiments/rlhf/test_settings.hpp"
#include "multiwoz/output.hpp"
#include "ubar/online_folder.hpp"

namespace throng::rlhf {
namespace {

using namespace exam;

constexpr const char* kRecordsFile = "records.json";
/// Chooses the goals of a test that is cut down. Every seed and system gets the same.
constexpr RandomKey kSample = RandomKey::from_seed(0);

std::string hash_of(const ubar::Dialogues& dialogues) {
  Words ids;
  for (const multiwoz::PreparedDialogue* dialogue : dialogues) ids.push_back(dialogue->id);
  return sha256(join(ids));
}

/// Keeps the records, and gives the stage's results.
Json conclude(const Records& records, const RunFolder& folder) {
  records.save(folder.path() / kRecordsFile);
  Json results = {{records.goals.empty() ? "dialogues" : "goals", records.units()}};
  for (const auto& [name, figure] : records.figures()) results[name] = figure.whole;
  if (records.turns > 0) results["well_formed"] = records.well_formed_percent();
  return results;
}

}  // namespace

class Examination::Tests {
 public:
  Tests(const Settings& test, const Words& users) : settings_(TestSettings::read(test, users)) {}

  void prepare(Workshop& workshop) {
    workshop_ = &workshop;
    const bool is_dev = settings_.split == "dev";
    const multiwoz::Split split = is_dev ? multiwoz::Split::kDev : multiwoz::Split::kTest;
    dialogues_ = ubar::sample_of(is_dev ? workshop.dev : workshop.test, settings_.dialogues);
    heading_ = {.split = settings_.split,
                .split_dialogues = static_cast<int>(ubar::dialogues_of(workshop.corpus, split).size()),
                .split_goals = workshop.world.tables().splits[static_cast<int>(split)].count,
                .user = settings_.user.name,
                .goal_kinds = settings_.goal_kinds,
                .hearings = settings_.hearings};
    for (const TestUser& user : settings_.users) heading_.users.push_back(user.name);
    for (const TestUser& user : settings_.held_out) heading_.held_out.push_back(user.name);
    require(!dialogues_.empty() && heading_.split_goals > 0, "the corpus has no {} dialogues to test on",
            settings_.split);
    if (!settings_.standard_scorer) return;
    bookings_file_ = multiwoz::fetched_file(workshop.data_folder, kBookedDomainsFile);
    bookings_hash_ = sha256(read_bytes(bookings_file_));
    for (const auto& [id, turns] : multiwoz::read_booked_domains(bookings_file_))
      booked_turns_[id] = turns.size();
    require_bookings(dialogues_);
  }

  void add_system(Plan& plan, int64_t seed, const std::string& system, const Stage& model) {
    const Candidate candidate{plan, seed, system, model};
    const auto is_in = [&](const Words& systems) { return std::ranges::count(systems, system) > 0; };
    add_corpus_test(candidate, kPolicy, dialogues_, ubar::Setting::kPolicy);
    if (is_in(settings_.end_to_end))
      add_corpus_test(candidate, kEndToEnd, dialogues_, ubar::Setting::kEndToEnd);
    if (is_in(settings_.response))
      add_corpus_test(candidate, kResponse, dialogues_, ubar::Setting::kResponse);
    for (const std::string& kind : settings_.goal_kinds) {
      for (const std::string& hearing : settings_.hearings) {
        const std::string test = simulator_test(kind, hearing);
        if (test == heading_.main_test() || is_in(settings_.variants))
          add_simulator_test(candidate, test, meeting(settings_.user, kind, hearing, settings_.goals),
                             settings_.runs);
      }
    }
    if (!is_in(settings_.other_users)) return;
    for (const auto& users : {settings_.users, settings_.held_out}) {
      for (const TestUser& user : users)
        add_simulator_test(
            candidate, user_test(user.name),
            meeting(user, settings_.goal_kinds.front(), settings_.hearings.front(), settings_.user_goals),
            settings_.user_runs);
    }
  }

  void add_fold(Plan& plan, int64_t seed, int fold, const ubar::Dialogues& all, const Stage& m0,
                const Stage& own) {
    const ubar::Dialogues dialogues = ubar::sample_of(all, settings_.fold_dialogues);
    require(!dialogues.empty(), "fold {} has no dialogues to test on", fold);
    if (settings_.standard_scorer) require_bookings(dialogues);
    heading_.whole_folds = heading_.whole_folds && dialogues.size() == all.size();
    add_corpus_test({plan, seed, "m0", m0}, fold_test(fold), dialogues, ubar::Setting::kPolicy);
    add_corpus_test({plan, seed, fmt::format("m{}", fold), own}, fold_test(fold), dialogues,
                    ubar::Setting::kPolicy);
  }

  [[nodiscard]] Json results() const {
    Ledger ledger(heading_);
    for (const auto& [key, stage] : stages_) {
      const auto& [system, test, seed] = key;
      if (stage->finished()) ledger.add(system, test, seed, Records::load(stage->folder / kRecordsFile));
    }
    return scores_json(ledger.scores());
  }

 private:
  struct Candidate {
    Plan& plan;
    int64_t seed;
    std::string system;
    const Stage& model;
  };

  void require_bookings(const ubar::Dialogues& dialogues) const {
    for (const multiwoz::PreparedDialogue* dialogue : dialogues) {
      const auto found = booked_turns_.find(dialogue->id);
      require(found != booked_turns_.end() && found->second >= dialogue->turns.size(),
              "the standardised scorer's {} does not cover the dialogue {}; set test.standard_scorer = false",
              bookings_file_.string(), dialogue->id);
    }
  }

  void add(const Candidate& candidate, const std::string& test, const std::string& recipe, Stage::Work work) {
    stages_[{candidate.system, test, candidate.seed}] =
        &candidate.plan.add(candidate.system + '.' + test, recipe, {&candidate.model}, std::move(work));
  }

  void add_corpus_test(const Candidate& candidate, const std::string& test, const ubar::Dialogues& dialogues,
                       ubar::Setting setting) {
    const std::string recipe = fmt::format("setting = {}\ndialogues = \"{}\"\nbookings = \"{}\"\n",
                                           static_cast<int>(setting), hash_of(dialogues), bookings_hash_);
    add(candidate, test, recipe, [this, &model = candidate.model, dialogues, setting](RunFolder& folder) {
      const ubar::Decoded decoded = ubar::decode(workshop_->generator_of(model), workshop_->format,
                                                 workshop_->database, dialogues, setting);
      multiwoz::write_predictions(folder.path() / "predictions.json", decoded.predictions);
      const bool gold_state = setting != ubar::Setting::kEndToEnd;
      Records records{.turns = decoded.turns, .well_formed = decoded.well_formed};
      records.add(multiwoz::ubar_scores(workshop_->corpus, decoded.predictions, {gold_state}));
      if (settings_.standard_scorer)
        records.add(
            multiwoz::standard_scores(workshop_->corpus, decoded.predictions, {bookings_file_, gold_state}));
      return conclude(records, folder);
    });
  }

  [[nodiscard]] ubar::Meeting meeting(const TestUser& user, const std::string& goal_kind,
                                      const std::string& hearing, int most) const {
    return {.goals = multidomain::goal_source(settings_.split + (goal_kind == "plain" ? "-plain" : "")),
            .goal_order = kSample,
            .users = {user.temper},
            .dialogues = most == 0 ? heading_.split_goals : std::min(most, heading_.split_goals),
            .hearing = ubar::hearing_named(hearing)};
  }

  void add_simulator_test(const Candidate& candidate, const std::string& test, const ubar::Meeting& meeting,
                          int runs) {
    const std::string recipe = fmt::format(
        "simulator = {}\nworld = \"{}\"\nuser = \"{}\"\nsplit = \"{}\"\nfail_parts = {}\nhearing = {}\n"
        "goals = {}\nruns = {}\n",
        multidomain::kVersion, workshop_->world.hash(), sha256(bytes_of(std::span(meeting.users))),
        settings_.split, meeting.goals.fail_parts, static_cast<int>(meeting.hearing), meeting.dialogues,
        runs);
    const RandomKey series = multidomain::series_of(candidate.seed, multidomain::Stream::kEvaluation);
    add(candidate, test, recipe, [this, &model = candidate.model, meeting, runs, series](RunFolder& folder) {
      Records records{.goals = std::vector<GoalTally>(meeting.dialogues)};
      ubar::Meeting own = meeting;
      for (int run = 0; run < runs; ++run) {
        if (InterruptGuard::requested()) throw Interrupted();
        own.series = series.at(run);
        for (size_t goal = 0;
             const ubar::Met& met : workshop_->online().play(workshop_->generator_of(model), own))
          records.goals[goal++] += GoalTally::of(met.verdict);
      }
      return conclude(records, folder);
    });
  }

  TestSettings settings_;
  Workshop* workshop_ = nullptr;
  Scores heading_;
  ubar::Dialogues dialogues_;
  Path bookings_file_;
  std::string bookings_hash_;
  std::unordered_map<std::string, size_t> booked_turns_;
  /// By system, test and seed.
  std::map<std::tuple<std::string, std::string, int64_t>, const Stage*> stages_;
};

Examination::Examination(const Settings& test, const std::vector<std::string>& users)
    : tests_(std::make_unique<Tests>(test, users)) {}

Examination::~Examination() = default;

void Examination::prepare(Workshop& workshop) { tests_->prepare(workshop); }

void Examination::add_system(Plan& plan, int64_t seed, const SystemKind& system, const Stage& model) {
  tests_->add_system(plan, seed, std::string(system.name), model);
}

void Examination::add_fold(Plan& plan, int64_t seed, int fold, const ubar::Dialogues& dialogues,
                           const Stage& m0, const Stage& own) {
  tests_->add_fold(plan, seed, fold, dialogues, m0, own);
}

Json Examination::results() const { return tests_->results(); }

}  // namespace throng::rlhf

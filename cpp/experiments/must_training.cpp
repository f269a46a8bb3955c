#include "experiments/must_training.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "experiments/board.hpp"
#include "experiments/interrupt.hpp"
#include "experiments/must_wave.hpp"
#include "rl/policy_file.hpp"

namespace throng {
namespace {

constexpr const char* kStateKind = "MUST state";
constexpr int kStateFormat = 1;

/// An entrant, and what it has done so far.
struct Member : MustEntrant {
  Board* board = nullptr;
  Json finished_runs = Json::array();
  MustTiming timing = {};  ///< Its turns leave out the wave in training.
  Range place = {};        ///< Of its runs in that wave.
  bool unsaved = false;
  /// Runs that an earlier process left in training, and that no wave has taken up yet.
  int saved_runs = 0;
  TensorFile saved = {};

  [[nodiscard]] int finished() const { return static_cast<int>(finished_runs.size()); }
  [[nodiscard]] int left() const { return config->runs() - finished(); }
  [[nodiscard]] int64_t saved_dialogues() const {
    return saved_runs > 0 ? std::stoll(saved.metadata_at("dialogues_played")) : 0;
  }
};

class Trainer {
 public:
  Trainer(Environment& environment, const Cast& cast, int wave_size, std::span<const MustEntrant> entrants,
          const MustFinisher& finish)
      : environment_(environment),
        cast_(cast),
        wave_size_(wave_size),
        shared_(*entrants.front().config),
        finish_(finish),
        signature_(fmt::format("{}/{}", kSimulatorVersion, environment.book().task().fingerprint())) {
    for (const MustEntrant& entrant : entrants) {
      Member& member = members_.emplace_back(Member{entrant});
      member.board = &member.folder->track({member.folder->path() / RunFolder::kBoard, "dialogues",
                                            "strategy", member.config->seeds, member.config->first_seed});
      if (exists(member.folder->state_file())) restore(member);
    }
  }

  void run() {
    const InterruptGuard guard;
    int64_t total = 0;
    for (Member& member : members_) {
      total += int64_t{member.config->runs()} * shared_.dialogues;
      if (member.left() == 0) finish_(member, member.finished_runs, member.timing);
    }
    Progress progress("training", "dialogues", total, done());
    Stopwatch since_saved;
    while (done() < total) {
      if (!wave_) start_wave();
      if (advance()) progress.set_note(wave_->note());
      if (wave_->finished()) close_wave();
      progress.update(done());
      const bool stopping = InterruptGuard::requested();
      if (stopping || since_saved.seconds() >= shared_.save_seconds) {
        for (Member& member : members_) save(member);
        since_saved.restart();
      }
      if (stopping) throw Interrupted();
    }
  }

 private:
  [[nodiscard]] int64_t done() const {
    int64_t dialogues = wave_ ? int64_t{wave_->size()} * wave_->dialogues_played() : 0;
    for (const Member& member : members_)
      dialogues +=
          int64_t{member.finished()} * shared_.dialogues + member.saved_runs * member.saved_dialogues();
    return dialogues;
  }

  /// Saved runs come first. A kill can leave the folders at different steps, and a wave takes only one of
  /// those.
  void start_wave() {
    const auto resumed = std::ranges::find_if(members_, &Member::saved_runs);
    std::vector<RunSpec> specs;
    owners_.clear();
    for (Member& member : members_) {
      const int size = static_cast<int>(specs.size());
      int count = std::min(member.left(), wave_size_ - size);
      if (resumed != members_.end()) {
        const bool fits = size == 0 || size + member.saved_runs <= wave_size_;
        count = fits && member.saved_dialogues() == resumed->saved_dialogues() ? member.saved_runs : 0;
      }
      member.place = {size, count};
      std::ranges::move(specs_of(*member.config, {member.finished(), count}), std::back_inserter(specs));
      owners_.insert(owners_.end(), count, &member);
    }
    wave_.emplace(environment_, shared_, cast_, std::move(specs));
    for (Member& member : members_) {
      if (member.place.count > 0 && std::exchange(member.saved_runs, 0) > 0)
        wave_->restore(std::exchange(member.saved, {}), member.place);
    }
  }

  bool advance() {
    const Stopwatch round;
    const bool tested = wave_->advance(
        [&](const TestRecord& record) { owners_[record.run]->folder->log(wave_->metrics(record)); });
    const double seconds_a_run = round.seconds() / wave_->size();
    for (Member& member : members_) {
      member.timing.seconds += seconds_a_run * member.place.count;
      member.unsaved = member.unsaved || member.place.count > 0;
      member.board->write_if_due();
    }
    return tested;
  }

  void close_wave() {
    const Json entries = wave_->final_test();
    for (int run = 0; run < wave_->size(); ++run) {
      Member& member = *owners_[run];
      member.finished_runs.push_back(entries[run]);
      const Path place = member.folder->policies(wave_->spec(run).strategy.name, wave_->spec(run).seed);
      for (const auto& [name, weights] : {std::pair("best.safetensors", Population::Weights::kKept),
                                          {"last.safetensors", Population::Weights::kLatest}}) {
        save_policy(place / name, environment_.book().task(), member.config->learner.hidden,
                    wave_->population().weights_of(weights, run));
      }
    }
    for (Member& member : members_) member.timing.turns += wave_->training_turns(member.place);
    wave_.reset();
    for (Member& member : members_) {
      if (std::exchange(member.place, {}).count == 0 || member.left() > 0) continue;
      finish_(member, member.finished_runs, member.timing);
      member.unsaved = false;
    }
  }

  void save(Member& member) const {
    if (!std::exchange(member.unsaved, false)) return;
    const Json ledger = {
        {"finished_runs", member.finished_runs},           {"wave_runs", member.place.count},
        {"training_turns", member.timing.turns},           {"training_seconds", member.timing.seconds},
        {"metrics_bytes", member.folder->flush_metrics()}, {"environment", signature_}};
    TensorFile file;
    file.put_bytes("ledger.json", ledger.dump());
    if (member.place.count > 0) wave_->save(file, member.place);
    file.save(member.folder->state_file(), kStateKind, kStateFormat);
  }

  void restore(Member& member) const {
    member.saved = TensorFile::load(member.folder->state_file(), kStateKind, kStateFormat);
    const Json ledger = parse_json(member.saved.at("ledger.json").bytes, member.saved.origin());
    require(ledger.at("environment") == signature_,
            "cannot resume {}: the task or the simulator has changed since the run began",
            member.folder->path().string());
    member.finished_runs = ledger.at("finished_runs");
    ledger.at("training_turns").get_to(member.timing.turns);
    ledger.at("training_seconds").get_to(member.timing.seconds);
    ledger.at("wave_runs").get_to(member.saved_runs);
    member.folder->rewind_metrics(ledger.at("metrics_bytes").get<size_t>());
  }

  Environment& environment_;
  const Cast& cast_;
  int wave_size_;
  const MustConfig& shared_;  ///< For what all the configs have in common.
  const MustFinisher& finish_;
  std::string signature_;
  std::vector<Member> members_;
  std::optional<MustWave> wave_;
  std::vector<Member*> owners_;  ///< Of the wave's runs.
};

}  // namespace

void train_must(Environment& environment, const Cast& cast, int wave_size,
                std::span<const MustEntrant> entrants, const MustFinisher& finish) {
  Trainer(environment, cast, wave_size, entrants, finish).run();
}

}  // namespace throng

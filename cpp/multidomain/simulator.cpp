#include "multidomain/simulator.hpp"

#include <algorithm>

#include "core/polling.hpp"
#include "data/folders.hpp"
#include "rl/ops.hpp"

namespace throng::multidomain {
namespace {

Path users_folder() { return tasks_folder() / "multiwoz" / "users"; }

class Mean {
 public:
  void add(double value) {
    sum_ += value;
    ++count_;
  }
  [[nodiscard]] double value() const { return count_ == 0 ? NAN : sum_ / static_cast<double>(count_); }

 private:
  double sum_ = 0;
  int64_t count_ = 0;
};

}  // namespace

const Words& goal_source_names() {
  static const Words names{
      "generated", "generated-true-rates", "train", "train-plain", "dev", "dev-plain", "test", "test-plain"};
  return names;
}

GoalSource goal_source(const std::string& name) {
  const Words& names = goal_source_names();
  const auto index = static_cast<int>(std::ranges::find(names, name) - names.begin());
  require(index < std::ssize(names), "there are no goals called \"{}\"; choose from {}", name,
          join(names, ", "));
  return {.split = index / 2 - 1, .true_booking_rates = index == 1, .fail_parts = index % 2 == 0};
}

Words user_names() {
  require(std::filesystem::is_directory(users_folder()), "{} is missing; set THRONG_TASKS",
          users_folder().string());
  Words names;
  for (const Path& file : std::filesystem::directory_iterator(users_folder())) {
    if (file.extension() == ".toml") names.push_back(file.stem().string());
  }
  std::ranges::sort(names, {}, [](const std::string& name) { return name == "agenda" ? "" : name; });
  return names;
}

Temper load_user(const std::string& name) {
  const bool is_path = lower_case(name).ends_with(".toml");
  if (!is_path) {
    const Words names = user_names();
    require(std::ranges::count(names, name) > 0,
            "the multiwoz task has no user \"{}\"; choose from {}, or name a .toml file", name,
            join(names, ", "));
  }
  const Settings settings = Settings::load(is_path ? Path(name) : users_folder() / (name + ".toml"));
  const auto chance = [&](const char* key) { return static_cast<float>(settings.number(key, 0, {0, 1})); };
  const Temper usual;
  const Temper temper{settings.small_integer("patience", usual.patience, {1, usual.patience}),
                      settings.small_integer("initiative", usual.initiative, {1, usual.most_at_once}),
                      settings.small_integer("most_at_once", usual.most_at_once, {1, usual.most_at_once}),
                      chance("changes_mind"),
                      chance("mishears"),
                      chance("misspeaks"),
                      chance("forgets")};
  settings.reject_unknown_keys();
  return temper;
}

Cast cast_of(const std::vector<Temper>& users) {
  require(!users.empty() && users.size() <= kMaxUsers, "there must be 1 to {} users, not {}", kMaxUsers,
          users.size());
  Cast cast{};
  for (const Temper& temper : users) cast.users.add(temper);
  return cast;
}

Simulator::Simulator(Backend& backend, const World& world)
    : backend_(backend), world_(world), tables_(backend, std::span(&world.tables(), 1)) {}

Ops& Simulator::ops() const { return backend_.rl().multidomain(); }

Verdicts Simulator::play(Script script, const Trial& trial) const {
  const int wave = std::min(trial.dialogues, backend_.device() == Device::kCuda ? 1 << 20 : 1 << 16);
  const Buffer<Verdict> buffer(backend_, wave);
  Verdicts verdicts;
  for (const Temper& temper : trial.users) {
    std::vector<Verdict>& own = verdicts.emplace_back(trial.dialogues);
    for (int first = 0; first < trial.dialogues; first += wave) {
      const int count = std::min(wave, trial.dialogues - first);
      Polling::poll();
      ops().play({tables(), trial.goals, temper, script, trial.series, static_cast<uint64_t>(first), count,
                  buffer.data()});
      backend_.download(own.data() + first, buffer.data(), count * sizeof(Verdict));
    }
  }
  return verdicts;
}

const Words& failure_causes() {
  static const Words causes{"the user ran out of patience", "the user walked away",
                            "a request had no well-formed answer", "the booking did not suit the goal",
                            "the answers were about another row"};
  return causes;
}

int cause_of(const Verdict& verdict, const Temper& user) {
  if (verdict.success) return -1;
  if (!verdict.complete) return verdict.exchanges > user.patience ? 0 : 1;
  if (verdict.false_negatives > 0) return 2;
  return verdict.book_rate >= 0 && verdict.book_rate < 1 ? 3 : 4;
}

Scores Scores::of(std::span<const Verdict> verdicts) {
  Mean success;
  Mean strict;
  Mean complete;
  Mean book_rate;
  Mean precision;
  Mean recall;
  Mean f1;
  Mean utterances;
  Mean successful_utterances;
  Mean unasked;
  for (const Verdict& verdict : verdicts) {
    success.add(verdict.success ? 100 : 0);
    strict.add(verdict.strict_success ? 100 : 0);
    complete.add(verdict.complete ? 100 : 0);
    if (verdict.book_rate >= 0) book_rate.add(100.0 * verdict.book_rate);
    utterances.add(2 * verdict.exchanges);
    if (verdict.success) successful_utterances.add(2 * verdict.exchanges);
    unasked.add(verdict.unasked);
    const int wanted = verdict.true_positives + verdict.false_negatives;
    const int given = verdict.true_positives + verdict.false_positives;
    if (wanted == 0) continue;
    precision.add(100.0 * verdict.true_positives / std::max(given, 1));
    recall.add(100.0 * verdict.true_positives / wanted);
    f1.add(200.0 * verdict.true_positives / (wanted + given));
  }
  return {success.value(),   strict.value(),     complete.value(),
          book_rate.value(), precision.value(),  recall.value(),
          f1.value(),        utterances.value(), successful_utterances.value(),
          unasked.value()};
}

std::vector<std::pair<std::string, double>> Scores::named() const {
  return {{"success", success},
          {"strict_success", strict_success},
          {"complete", complete},
          {"book_rate", book_rate},
          {"inform_precision", precision},
          {"inform_recall", recall},
          {"inform_f1", f1},
          {"utterances", utterances},
          {"successful_utterances", successful_utterances},
          {"turns", utterances / 2},
          {"unasked", unasked}};
}

}  // namespace throng::multidomain

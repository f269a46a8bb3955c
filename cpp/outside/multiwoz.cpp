#include "outside/multiwoz.hpp"

#include <algorithm>
#include <utility>

#include "multidomain/names.hpp"
#include "outside/multiwoz_step.hpp"
#include "rl/ops.hpp"

namespace throng::outside {
namespace {

namespace md = multidomain;

/// Such as `hotel-inform-area-1`, where the number says which row of the search gives the value.
std::string name_of(md::Action action) {
  const md::Tuple tuple = action.tuple;
  std::string name = md::domain_name(tuple.domain()) + "-" + md::intent_name(tuple.intent());
  if (tuple.slot != md::kNoSlot) name += "-" + md::slot_name(tuple.slot);
  return quotes_a_row(tuple) || action.rank > 0 ? fmt::format("{}-{}", name, action.rank + 1) : name;
}

Spaces spaces_of(const md::Tables& tables, const Words& users) {
  Spaces spaces{md::kFeatures, 1, {}, true, users};
  for (const md::Action action : tables.actions) spaces.actions.push_back(name_of(action));
  return spaces;
}

class MultiwozEnvironments final : public VectorEnvironment {
 public:
  /// A test gives its series, which no seed then changes, and its first dialogue.
  MultiwozEnvironments(std::shared_ptr<Backend> device, std::shared_ptr<const md::Simulator> simulator,
                       const MultiwozRules& rules, const Batching& batching,
                       std::optional<RandomKey> series = {}, uint64_t first = 0)
      : VectorEnvironment(std::move(device), spaces_of(simulator->world().tables(), rules.user_names),
                          batching),
        simulator_(std::move(simulator)),
        series_(series),
        cast_(md::cast_of(rules.users)),
        casts_(backend(), 1),
        lanes_(backend(), batching.environments),
        turns_(backend(), batching.environments),
        verdicts_(backend(), batching.environments),
        job_{{},
             {simulator_->tables(), casts_.data(), rules.goals, rules.encoding, lanes_.data(),
              batching.environments, 0},
             rules.rewards,
             {},
             first,
             turns_.data(),
             verdicts_.data()} {}

  [[nodiscard]] std::vector<md::Turn> turns() const { return turns_.download(); }
  [[nodiscard]] std::vector<md::Verdict> verdicts() const { return verdicts_.download(); }

 protected:
  void plan(uint64_t seed) override {
    job_.series = series_.value_or(md::series_of(seed, md::Stream::kTraining));
    std::ranges::copy(shares(), cast_.shares);
    casts_.upload({&cast_, 1});
  }

  void advance(const Step& step) override {
    job_.step = step;
    backend().rl().step(job_);
  }

 private:
  std::shared_ptr<const md::Simulator> simulator_;
  std::optional<RandomKey> series_;
  md::Cast cast_;
  Buffer<md::Cast> casts_;
  Buffer<md::Lane> lanes_;
  Buffer<md::Turn> turns_;
  Buffer<md::Verdict> verdicts_;
  MultiwozStep job_;
};

}  // namespace

std::unique_ptr<VectorEnvironment> multiwoz_environments(std::shared_ptr<Backend> backend,
                                                         std::shared_ptr<const md::Simulator> simulator,
                                                         const MultiwozRules& rules,
                                                         const Batching& batching) {
  return std::make_unique<MultiwozEnvironments>(std::move(backend), std::move(simulator), rules, batching);
}

md::Verdicts play(const std::shared_ptr<Backend>& backend,
                  const std::shared_ptr<const md::Simulator>& simulator, const Policy& policy,
                  md::Encoding encoding, const md::Trial& trial, md::ActionLog* log) {
  md::Verdicts verdicts(trial.users.size());
  if (log != nullptr) log->assign(trial.users.size(), std::vector<std::vector<md::Actions>>(trial.dialogues));
  for (size_t user = 0; user < trial.users.size(); ++user) {
    while (std::ssize(verdicts[user]) < trial.dialogues) {
      const int64_t first = std::ssize(verdicts[user]);
      MultiwozEnvironments environments(backend, simulator,
                                        {{trial.users[user]}, {""}, trial.goals, encoding},
                                        policy.batching(trial.dialogues - first), trial.series, first);
      play_out(environments, 0, policy, [&] {
        if (log == nullptr) return;
        int64_t dialogue = first;
        for (const md::Turn& turn : environments.turns()) (*log)[user][dialogue++].push_back(turn.actions);
      });
      std::ranges::copy(environments.verdicts(), std::back_inserter(verdicts[user]));
    }
  }
  return verdicts;
}

}  // namespace throng::outside

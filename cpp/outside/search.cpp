#include "outside/search.hpp"

#include <utility>

#include "outside/search_step.hpp"
#include "rl/ops.hpp"

namespace throng::outside {
namespace {

Spaces spaces_of(const Task& task, const Cast& cast) {
  Spaces spaces{task.tables.state_width(),
                kMaxTokens,
                {"ask", "query", "provide", "book", "goodbye", "ask_booking"},
                false,
                {}};
  for (const int user : std::span(cast.users, cast.size)) spaces.users.push_back(task.users[user]);
  return spaces;
}

class SearchEnvironments final : public VectorEnvironment {
 public:
  /// Unless `play` is a part of a test, it needs only its cast.
  SearchEnvironments(std::shared_ptr<Backend> device, std::shared_ptr<Environment> environment,
                     const Rollout& play, const RunPlan& rewards, const Batching& batching)
      : VectorEnvironment(std::move(device), spaces_of(environment->book().task(), play.cast), batching),
        environment_(std::move(environment)),
        plan_(rewards),
        plans_(backend(), 1),
        tallies_(backend(), play.cast.size),
        seats_(backend(), batching.environments),
        job_{{}, play, seats_.data()} {
    job_.play.runs = 1;
    job_.play.count = batching.environments;
    job_.play.plans = plans_.data();
    if (play.tallies == nullptr) job_.play.tallies = tallies_.data();
  }

 protected:
  void plan(uint64_t seed) override {
    plan_.seed = seed;
    plan_.set_shares(shares());
    plans_.upload({&plan_, 1});
  }

  void advance(const Step& step) override {
    job_.step = step;
    if (step.resets()) environment_->seat(job_.play);
    environment_->settle(job_.play, [&] { backend().rl().step(job_); });
  }

 private:
  std::shared_ptr<Environment> environment_;
  RunPlan plan_;
  Buffer<RunPlan> plans_;
  Buffer<Tally> tallies_;
  Buffer<Seat> seats_;
  SearchStep job_;
};

}  // namespace

std::unique_ptr<VectorEnvironment> search_environments(std::shared_ptr<Backend> backend,
                                                       std::shared_ptr<Environment> environment,
                                                       const Cast& cast, const RunPlan& rewards,
                                                       const Batching& batching) {
  Rollout play;
  play.cast = cast;
  return std::make_unique<SearchEnvironments>(std::move(backend), std::move(environment), play, rewards,
                                              batching);
}

TestedPolicy tested(std::shared_ptr<Backend> backend, std::shared_ptr<Environment> environment, Policy policy,
                    uint64_t seed) {
  return {.play = [backend = std::move(backend), environment = std::move(environment),
                   policy = std::move(policy), seed](Rollout part) {
    for (int left = part.count; left > 0;) {
      const Batching batching = policy.batching(left);
      SearchEnvironments environments(backend, environment, part, {}, batching);
      play_out(environments, seed, policy);
      part.first += batching.environments;
      left -= batching.environments;
    }
  }};
}

}  // namespace throng::outside

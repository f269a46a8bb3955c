#include "rl/population.hpp"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "data/json.hpp"
#include "dialogue/examples.hpp"
#include "rl/ops.hpp"
#include "rl/policy_file.hpp"

namespace throng {
namespace {

constexpr int kWidestTracked = TaskShape{kMaxSearchSlots, kMaxRequestSlots, kMaxBookingSlots}.tracked_width();
static_assert(1 + kWidestTracked + kMaxTokens < State::kCapacity, "a state must hold every feature");
static_assert(kFirstInputRow + kWidestTracked + kMaxStateWords < 4096 && kMaxTurns < 16,
              "a feature has 12 + 4 bits");

/// Nothing reads the causes of failure in training, and they are not saved.
constexpr size_t kSavedTallyBytes = offsetof(Tally, failures);

int shards_for(const Learner& learner) {
  return std::min(ceil_div(learner.batch / learner.minibatches, 256), 128);
}

int stores_for(const Regimen& regimen) {
  if (regimen.learner.replay == ReplayMode::kOff) return 0;
  return regimen.learner.replay == ReplayMode::kShared ? 1 : regimen.cast.size;
}

size_t replay_capacity(const Regimen& regimen) { return stores_for(regimen) > 0 ? regimen.dialogues : 0; }

RunTuning tuning_of(const Learner& learner, uint32_t rounds) {
  RunTuning tuning{learner.objective, learner.optimizer};
  if (learner.anneal) {
    tuning.optimizer.anneal_per_step =
        1.0F / static_cast<float>(int64_t{rounds} * learner.epochs * learner.minibatches);
  }
  return tuning;
}

}  // namespace

std::vector<Tally> play_test(Environment& environment, Rollout job, int dialogues_per_user,
                             const std::function<void(const Rollout&)>& play) {
  const Buffer<Tally> tallies(environment.backend(), static_cast<size_t>(job.runs) * job.cast.size);
  job.per_user = dialogues_per_user;
  job.count = dialogues_per_user * job.cast.size;
  job.tallies = tallies.data();
  play ? play(job) : environment.play(job);
  return tallies.download();
}

size_t Population::bytes_per_run(const Task& task, const Regimen& regimen) {
  const size_t policies =
      (4 + shards_for(regimen.learner)) * policy_size(policy_rows(task.tables)) * sizeof(float);
  const size_t episode =
      kMaxTurns * (sizeof(Step) + sizeof(int32_t)) + 1 + Environment::bytes_per_episode(task);
  const size_t record = sizeof(Outcome) + (has_networks(task, regimen.cast) ? sizeof(Replies) : 0);
  const size_t replay = replay_capacity(regimen) * (record + stores_for(regimen) * sizeof(uint32_t));
  return policies + regimen.learner.batch * episode + replay;
}

Population::Population(Environment& environment, const Regimen& regimen, std::span<const RunPlan> plans,
                       std::span<const Learner> learners)
    : environment_(environment),
      backend_(environment.backend()),
      regimen_(regimen),
      runs_(static_cast<int>(plans.size())),
      policy_size_(policy_size(policy_rows(environment.task()))),
      plans_(backend_, plans),
      tunings_(backend_, plans.size()),
      weights_(backend_, plans.size() * policy_size_),
      kept_(backend_, weights_.size()),
      means_(backend_, weights_.size()),
      squares_(backend_, weights_.size()),
      rows_seen_(backend_, weights_.size() / kPolicyColumns),
      states_(backend_, plans.size()),
      training_tallies_(backend_, plans.size() * regimen.cast.size),
      outcomes_(backend_, plans.size() * replay_capacity(regimen)),
      replies_(backend_, has_networks(environment.book().task(), regimen.cast) ? outcomes_.size() : 0),
      members_(backend_, outcomes_.size() * stores_for(regimen)),
      stores_(backend_, plans.size() * stores_for(regimen)),
      steps_(backend_, plans.size() * regimen.learner.batch * kMaxTurns),
      turns_(backend_, plans.size() * regimen.learner.batch),
      order_(backend_, steps_.size()),
      summaries_(backend_, plans.size()),
      gradients_(backend_, weights_.size() * shards_for(regimen.learner)),
      losses_(backend_, plans.size() * shards_for(regimen.learner)) {
  std::vector<RunTuning> tunings;
  for (int run = 0; run < runs_; ++run) {
    const Learner& learner = learners.empty() ? regimen.learner : learners[run];
    tunings.push_back(tuning_of(learner, regimen.rounds));
    const RandomKey key = RandomKey::from_seed(plans[run].seed).at(Stream::kWeights);
    weights_.upload(random_policy(environment.task(), learner.hidden, key), run * policy_size_);
  }
  tunings_.upload(tunings);
  backend_.copy(kept_.data(), weights_.data(), weights_.bytes());
  learn_ = backend_.record([this] { learn(); });
}

Rollout Population::rollout() const {
  return {.cast = regimen_.cast, .runs = runs_, .plans = plans_.data(), .weights = weights_.data()};
}

Batch Population::batch() const { return {steps_.data(), turns_.data(), regimen_.learner.batch}; }

Replay Population::replay() const {
  return {environment_.task(),
          regimen_.cast,
          runs_,
          plans_.data(),
          batch(),
          stores_for(regimen_),
          replay_capacity(regimen_),
          outcomes_.data(),
          replies_.data(),
          members_.data(),
          stores_.data()};
}

Update Population::update() const {
  const Learner& learner = regimen_.learner;
  return {runs_,
          policy_rows(environment_.task()),
          {},
          {},
          batch(),
          learner.minibatches,
          shards_for(learner),
          order_.data(),
          summaries_.data(),
          gradients_.data(),
          losses_.data(),
          rows_seen_.data(),
          weights_.data(),
          means_.data(),
          squares_.data(),
          states_.data(),
          tunings_.data()};
}

void Population::learn() const {
  RlOps& ops = backend_.rl();
  const Update job = update();
  // Several of a run's stores can fall due in one round; each gets its own step.
  for (int pass = 0; pass < std::clamp(stores_for(regimen_), 1, regimen_.most_users); ++pass) {
    if (stores_for(regimen_) > 0) ops.rebuild_batch(replay(), pass);
    ops.assign_credit(job);
    for (int step = 0; step < regimen_.learner.epochs * job.minibatches; ++step) {
      ops.policy_gradient(job, step % job.minibatches);
      ops.policy_step(job, step % job.minibatches);
    }
  }
}

void Population::train_round(int count) {
  const Learner& learner = regimen_.learner;
  require(count >= 1 && count <= learner.batch && played_ + count <= regimen_.dialogues,
          "a round of {} dialogues does not fit the batch or the length of the run", count);
  Rollout job = rollout();
  job.chooser =
      learner.objective.algorithm == Algorithm::kAuthors ? Chooser::kEpsilonGreedy : Chooser::kSample;
  job.epsilon_span = learner.epsilon_span;
  job.first = played_;
  job.count = count;
  job.tallies = training_tallies_.data();
  if (learner.replay == ReplayMode::kOff) {
    job.batch = batch();
    if (count < learner.batch) turns_.zero();
  } else {
    job.outcomes = outcomes_.data();
    job.replies = replies_.size() > 0 ? replies_.data() : nullptr;
    job.outcome_stride = regimen_.dialogues;
  }
  environment_.play(job);

  const Phase phase(backend_, "update");
  if (learner.replay != ReplayMode::kOff) backend_.rl().file_episodes(replay(), played_, count);
  learn_();
  played_ += count;
}

std::vector<Tally> Population::test(Weights weights, Stream stream, uint32_t round, int dialogues_per_user) {
  const Phase phase(backend_, "test");
  Rollout job = rollout();
  if (weights == Weights::kKept) job.weights = kept_.data();
  job.stream = stream;
  job.round = round;
  return play_test(environment_, job, dialogues_per_user);
}

std::vector<Tally> Population::take_training_tallies() {
  std::vector<Tally> tallies = training_tallies_.download();
  training_tallies_.zero();
  return tallies;
}

void Population::keep(int run) {
  backend_.copy(kept_.data() + run * policy_size_, weights_.data() + run * policy_size_,
                policy_size_ * sizeof(float));
}

void Population::empty_replay(int run) {
  const size_t stores = stores_for(regimen_);
  if (stores > 0) backend_.zero(stores_.data() + run * stores, stores * sizeof(ReplayStore));
}

std::vector<float> Population::weights_of(Weights weights, int run) const {
  return (weights == Weights::kKept ? kept_ : weights_).download(run * policy_size_, policy_size_);
}

template <class Self, class Visit>
void Population::for_each_saved_buffer(Self& self, Visit visit) {
  visit("weights", self.weights_);
  visit("kept_weights", self.kept_);
  visit("adam.means", self.means_);
  visit("adam.squares", self.squares_);
  visit("adam.rows_seen", self.rows_seen_);
  visit("adam.states", self.states_);
  visit("replay.outcomes", self.outcomes_);
  if (self.replies_.size() > 0) visit("replay.replies", self.replies_);
  visit("replay.members", self.members_);
  visit("replay.stores", self.stores_);
}

void Population::save(TensorFile& file, std::optional<Range> runs) const {
  const Range part = runs.value_or(Range{0, runs_});
  file.metadata["dialogues_played"] = std::to_string(played_);
  for_each_saved_buffer(*this, [&](const char* name, const auto& buffer) {
    const size_t bytes = buffer.bytes() / runs_ * part.count;
    TensorFile::Tensor& tensor = file.tensors[name] = {"U8", {static_cast<int64_t>(bytes)}, {}};
    tensor.bytes.resize(bytes);
    if (bytes > 0)
      backend_.download(tensor.bytes.data(), buffer.data() + buffer.size() / runs_ * part.first, bytes);
  });
  const size_t users = regimen_.cast.size;
  std::string tallies;
  for (const Tally& tally : training_tallies_.download(users * part.first, users * part.count))
    tallies += bytes_of(std::span(&tally, 1)).substr(0, kSavedTallyBytes);
  file.put_bytes("training_tallies", tallies);
  if (replies_.size() > 0) file.put_bytes("replay.sentences", Json(environment_.book().written()).dump());
}

void Population::restore(const TensorFile& file, std::optional<Range> runs) {
  const Range part = runs.value_or(Range{0, runs_});
  played_ = std::stoul(file.metadata_at("dialogues_played"));
  for_each_saved_buffer(*this, [&](const char* name, auto& buffer) {
    const std::string& bytes = file.at(name).bytes;
    const size_t needed = buffer.bytes() / runs_ * part.count;
    require(bytes.size() == needed, "{}: {} has {} bytes, and {} are needed", file.origin(), name,
            bytes.size(), needed);
    if (needed > 0) backend_.upload(buffer.data() + buffer.size() / runs_ * part.first, bytes.data(), needed);
  });
  const size_t users = regimen_.cast.size;
  std::vector<Tally> tallies(users * part.count);
  const std::string& bytes = file.at("training_tallies").bytes;
  require(bytes.size() == tallies.size() * kSavedTallyBytes, "{} has the tallies of other runs",
          file.origin());
  for (size_t i = 0; i < tallies.size(); ++i)
    std::memcpy(static_cast<void*>(&tallies[i]), &bytes[i * kSavedTallyBytes], kSavedTallyBytes);
  training_tallies_.upload(tallies, users * part.first);
  if (replies_.size() > 0) restore_replies(file, part);
}

/// Written sentences are numbered in the order they first came up, which differs from one process to another.
void Population::restore_replies(const TensorFile& file, Range runs) {
  SentenceBook& book = environment_.book();
  std::vector<int32_t> numbers;
  for (const Json& text : parse_json(file.at("replay.sentences").bytes, file.origin()))
    numbers.push_back(book.add(text.get<std::string>()));
  book.publish();
  for (int run = runs.first; run < runs.first + runs.count; ++run) {
    const size_t first = run * replay_capacity(regimen_);
    std::vector<Replies> episodes = replies_.download(first, played_);
    for (Replies& replies : episodes) {
      for (int turn = 0; turn <= kMaxTurns; ++turn) {
        UserReply reply = replies.at(turn);
        if (reply.sentence >= book.first_written())
          reply.sentence = numbers.at(reply.sentence - book.first_written());
        replies.set(turn, reply);
      }
    }
    replies_.upload(episodes, first);
  }
}

}  // namespace throng

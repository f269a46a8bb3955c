#include "experiments/paper/testbed.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/version.hpp"
#include "rl/act_classifier.hpp"
#include "rl/transcript.hpp"
#include "users/corpus.hpp"
#include "users/kinds.hpp"

namespace throng::paper {
namespace {

constexpr int kFirstFailure = index_of(Ending::kSuccess) + 1;

Counts counts_of(const Tally& tally) {
  return {static_cast<int>(tally.dialogues),
          static_cast<int>(tally.successes),
          static_cast<int>(tally.strict_successes),
          static_cast<int>(tally.turns),
          {tally.failures + kFirstFailure, std::end(tally.failures)}};
}

Words causes() {
  Words words;
  for (int ending = kFirstFailure; ending < kEndings; ++ending)
    words.emplace_back(cause_of(static_cast<Ending>(ending)));
  return words;
}

/// Where a network writes sentences alone, the act is the one that the system heard.
void count_acts(const Transcript& transcript, std::vector<int>& counts) {
  for (const Transcript::Turn& turn : transcript.turns) {
    if (turn.has_act || turn.user.act == UserAct::kGoodbye) {
      ++counts[index_of(turn.user.act)];
    } else if (turn.answered) {
      ++counts[index_of(turn.heard)];
    }
  }
}

Language language_of(const Diversity& words) {
  return {static_cast<int>(words.utterances()),
          words.mean_length(),
          static_cast<int>(words.vocabulary()),
          words.distinct(1),
          words.distinct(2),
          words.entropy(4)};
}

}  // namespace

Testbed::Testbed(Backend& backend, const Config& config, const UserKinds& kinds, const Path& data)
    : config_(config), task_(Task::load(config.task, data)) {
  // Taken before any user is added, so that it does not depend on those that a config happens to need.
  const std::string fingerprint = task_.fingerprint() + text_signature(task_);
  Words names;
  for (const std::string& role : config.needs.roles) names.push_back(config.roles.at(role).user);
  kinds.add(backend, task_, names);
  classifier_ = act_classifier(backend, task_, config.classifier.training);
  signature_ = fmt::format("{} {} {} {} {}", version(), kSimulatorVersion, device_name(backend.device()),
                           fingerprint, describe_act_classifier(classifier_).at("checksum").dump());
  for (const std::string& role : config.needs.roles)
    signature_ +=
        fmt::format("\n{} {} {}", role, config.roles.at(role).user, task_.user_signatures[user_index(role)]);
}

void Testbed::equip(Backend& backend) {
  environment_.emplace(backend, task_, classifier_, config_.classifier.cache_entries);
}

int Testbed::user_index(const std::string& role) const {
  return task_.user_index(config_.roles.at(role).user);
}

Cast Testbed::cast(const Words& roles) const {
  static_assert(kRoles.size() <= kMaxUsers);
  Cast cast;
  for (const std::string& role : roles) cast.users[cast.size++] = user_index(role);
  return cast;
}

bool Testbed::follows_agenda(const std::string& role) const { return !has_networks(task_, cast({role})); }

std::map<int, Words> Testbed::roles_by_test_size() const {
  std::map<int, Words> groups;
  for (const std::string& role : config_.needs.roles)
    groups[config_.roles.at(role).final_dialogues].push_back(role);
  return groups;
}

std::string Testbed::final_test_signature() const {
  std::string text = fmt::format("{}\n{} {}", signature_, config_.first_seed, config_.seeds);
  for (const std::string& role : config_.needs.roles)
    text += fmt::format(" {}", config_.roles.at(role).final_dialogues);
  return text;
}

std::vector<User> Testbed::users() const {
  std::vector<User> users;
  for (const std::string& role : config_.needs.roles)
    users.push_back({role, config_.roles.at(role).user, task_.user_descriptions[user_index(role)], {}, {}});
  return users;
}

Results Testbed::blank_results() const {
  return {.version = version(),
          .simulator_version = kSimulatorVersion,
          .task = config_.task,
          .task_description = task_.description,
          .classifier = describe_act_classifier(classifier_).at("checksum").get<std::string>(),
          .note = config_.note,
          .items = config_.items,
          .learners = config_.learners,
          .causes = causes(),
          .acts = {kUserActNames.begin(), kUserActNames.end()},
          .language_dialogues = config_.language_dialogues,
          .users = users(),
          .systems = {},
          .timing = {environment_->backend().description(), {}, 0}};
}

void Testbed::final_test(Chooser chooser, std::span<const Entrant> entrants) {
  Backend& backend = environment_->backend();
  const size_t policy = entrants.front().weights.size();
  Buffer<float> weights(backend, entrants.size() * policy);
  std::vector<RunPlan> plans(entrants.size());
  for (size_t i = 0; i < entrants.size(); ++i) {
    weights.upload(entrants[i].weights, i * policy);
    plans[i].seed = entrants[i].run->seed;
    entrants[i].run->final.resize(config_.needs.roles.size());
  }
  const Buffer<RunPlan> device_plans(backend, plans);
  for (const auto& [dialogues, roles] : roles_by_test_size()) {
    const std::vector<Tally> tallies = play_test(*environment_,
                                                 {.cast = cast(roles),
                                                  .runs = static_cast<int>(entrants.size()),
                                                  .plans = device_plans.data(),
                                                  .weights = policy > 0 ? weights.data() : nullptr,
                                                  .chooser = chooser,
                                                  .stream = Stream::kFinalTest},
                                                 dialogues);
    for (size_t user = 0; user < roles.size(); ++user) {
      const int column = position_of(config_.needs.roles, roles[user]);
      for (size_t i = 0; i < entrants.size(); ++i)
        entrants[i].run->final[column] = counts_of(tallies[i * roles.size() + user]);
    }
  }
}

std::vector<SampleDialogue> Testbed::samples(const TestedPolicy& policy) {
  std::vector<SampleDialogue> samples;
  for (const auto& [dialogues, roles] : roles_by_test_size()) {
    const Trial trial{cast(roles), dialogues, static_cast<uint64_t>(config_.first_seed)};
    const std::vector<SampleDialogue> found = sample_dialogues(*environment_, policy, trial, roles);
    samples.insert(samples.end(), found.begin(), found.end());
  }
  std::ranges::stable_sort(samples, {}, [&](const SampleDialogue& sample) {
    return position_of(config_.needs.roles, sample.user);
  });
  return samples;
}

std::vector<User> Testbed::observe_users() {
  const Trial trial{cast(config_.needs.roles), config_.language_sets * config_.language_dialogues,
                    static_cast<uint64_t>(config_.first_seed), true};
  std::vector<User> observed = users();
  for (User& user : observed) user.acts.resize(kUserActs);
  const Evaluation all = evaluate(*environment_, {Chooser::kRule}, trial);
  std::vector<Evaluation> sets(config_.language_sets, {trial, all.by_rule, {}, {}, {}});
  for (size_t i = 0; i < all.outcomes.size(); ++i) {
    const Outcome& outcome = all.outcomes[i];
    count_acts(transcribe(*environment_, all, i), observed[outcome.user].acts);
    Evaluation& set = sets[outcome.episode / config_.language_dialogues];
    set.outcomes.push_back(outcome);
    if (!all.replies.empty()) set.replies.push_back(all.replies[i]);
  }
  for (const Evaluation& set : sets) {
    const std::vector<Diversity> speakers = user_language(*environment_, set);
    for (size_t user = 0; user < observed.size(); ++user)
      observed[user].language.push_back(language_of(speakers[user]));
  }
  return observed;
}

}  // namespace throng::paper

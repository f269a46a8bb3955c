#include "chat/sitting.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "text/words.hpp"

namespace throng::chat {
namespace {

constexpr const char* kNothingBack = "There is no answer here to take back.";

std::optional<int> answer_in(const Plan& plan, const std::string& line) {
  for (int rating = plan.least_answer(); plan.of_users && rating <= plan.most_answer(); ++rating) {
    if (line == std::to_string(rating)) return rating;
  }
  const std::string word = plan.of_users ? "" : lower_case(line);
  if (word == "y" || word == "yes") return 1;
  if (word == "n" || word == "no") return 0;
  return std::nullopt;
}

}  // namespace

Sitting::Lock::Lock(const Path& file) {
  std::filesystem::create_directories(file.parent_path());
  descriptor_ = open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail("cannot open {}: {}", file.string(), std::strerror(errno));
  // Some network file systems have no locks; only a lock that another process holds is an obstacle.
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
  close(descriptor_);
  fail("this rater is already at work in another terminal");
}

Sitting::Lock::~Lock() { close(descriptor_); }

Sitting::Sitting(const Study& study, int rater, Backend& backend, const Path& data)
    : study_(study),
      plan_(study.plan()),
      rater_(rater),
      lock_(study.answers_file(rater).replace_extension(".lock")),
      records_(study.records(rater)) {
  if (plan_.of_users) return;
  for (const Subject& subject : plan_.subjects) {
    systems_.push_back(open_system(backend, subject.system, data));
    require(signature_of(*systems_.back(), subject.system) == subject.signature,
            "the system \"{}\", its classifier or its task has changed since the study was planned",
            subject.name);
  }
}

const Round& Sitting::round() const {
  return plan_.raters[rater_].rounds[(records_.size() - 1) / plan_.subjects.size()];
}

const Item& Sitting::item() const { return round().items[(records_.size() - 1) % plan_.subjects.size()]; }

std::string Sitting::help() const {
  const std::string task =
      plan_.of_users
          ? "You will read dialogues between a simulated user and a system. Rate the user, not the "
            "system, from 1 (worst) to 5 (best).\n"
          : "You will pursue each goal with each system, in a new order every time. " +
                systems_.front()->instructions() +
                "\nType /done when you have what you want, or give up; three questions follow.\n";
  return task +
         "/back takes back your last answer, /goal shows the goal, and /quit leaves. All is saved as you go.";
}

std::optional<std::string> Sitting::ask(Console& console, std::string_view label) const {
  for (auto line = console.ask(label); line && line != "/quit"; line = console.ask(label)) {
    if (!line->starts_with('/') || line == "/done" || line == "/back") return line;
    console.say(line == "/goal" ? round().goal : help());
  }
  return std::nullopt;
}

void Sitting::introduce(Console& console) const {
  const size_t at = records_.size() - 1;
  const size_t each = plan_.subjects.size();
  console.say(fmt::format("\n== Goal {} of {}, dialogue {} of {} ==\n{}\n", at / each + 1,
                          plan_.raters[rater_].rounds.size(), at % each + 1, each, round().goal));
  for (const Turn& turn : records_.back().turns) {
    console.say("you", turn.said);
    console.answer(turn, false);
  }
  for (const Turn& turn : item().simulated) {
    console.say("user", turn.said);
    if (!turn.answer.empty()) console.answer(turn, false);
  }
  if (plan_.of_users && item().simulated.empty()) console.say("user", "(says nothing)");
}

System& Sitting::replay() {
  System& system = *systems_[item().subject];
  // All systems have the same luck with one goal.
  system.start(RandomKey::from_seed(plan_.seed).at(rater_).at((records_.size() - 1) / systems_.size()));
  for (const Turn& turn : records_.back().turns) {
    require(
        system.answer(turn.said).answer == turn.answer,
        "the unfinished dialogue in {} now gets other answers: go on with the release and the --device that "
        "it began with",
        study_.answers_file(rater_).string());
  }
  return system;
}

Sitting::Step Sitting::converse(Console& console) {
  Record& record = records_.back();
  System& system = replay();
  while (std::ssize(record.turns) < system.most_turns()) {
    const auto line = ask(console, "you");
    if (!line) return Step::kLeave;
    if (line == "/done" && !record.turns.empty()) break;
    if (line == "/back" && record.turns.empty() && records_.size() > 1) return Step::kBack;
    if (line->starts_with('/')) {
      console.say("", line == "/done" ? "Say something to the system first." : kNothingBack);
      continue;
    }
    try {
      record.turns.push_back(system.answer(*line));
    } catch (const Unreadable& problem) {
      console.say("", problem.what());
      continue;
    }
    save();
    console.answer(record.turns.back(), false);
    if (record.turns.back().farewell) console.say("", "(Type /done if you have finished.)");
  }
  if (std::ssize(record.turns) == system.most_turns())
    console.say("", "That was the last turn that a dialogue may have.");
  record.ended = true;
  save();
  return Step::kOn;
}

Sitting::Step Sitting::question(Console& console) {
  Record& record = records_.back();
  const char* choices = plan_.of_users ? "1 to 5" : "y or n";
  console.say("");
  if (!plan_.of_users)
    console.say("The system noted: " +
                (record.turns.back().state.empty() ? "nothing" : record.turns.back().state));
  while (record.answers.size() < plan_.questions().size()) {
    console.say(plan_.questions()[record.answers.size()].text);
    const auto line = ask(console, choices);
    if (!line) return Step::kLeave;
    if (const auto answer = answer_in(plan_, *line)) {
      record.answers.push_back(*answer);
    } else if (line != "/back") {
      console.say("", fmt::format("Please answer {}.", choices));
    } else if (!record.answers.empty()) {
      record.answers.pop_back();
    } else if (plan_.of_users && records_.size() > 1) {
      return Step::kBack;
    } else {
      console.say("", kNothingBack);
    }
    save();
  }
  return Step::kOn;
}

void Sitting::run(Console& console) {
  console.say(help());
  while (true) {
    if (records_.empty() || records_.back().answers.size() == plan_.questions().size()) {
      if (records_.size() == plan_.items_of(plan_.raters[rater_]))
        return console.say("\nYou have finished. Thank you.");
      records_.push_back({.ended = plan_.of_users});
    }
    introduce(console);
    Step step = records_.back().ended ? Step::kOn : converse(console);
    if (step == Step::kOn) step = question(console);
    if (step == Step::kLeave) return console.say("\nAll is saved. The same command goes on from here.");
    if (step == Step::kBack) {
      records_.pop_back();
      records_.back().answers.pop_back();
      save();
    }
  }
}

}  // namespace throng::chat

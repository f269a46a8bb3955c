// A blind study. Its plan is dealt once; then each rater works through their part, and the answers are kept.
#pragma once

#include <span>
#include <vector>

#include "chat/talk.hpp"

namespace throng::chat {

/// A system that people talk to, or a simulated user whose dialogues they rate.
struct Subject {
  std::string name;
  SystemChoice system;         ///< For a user, the system that it talked to.
  std::string signature = {};  ///< Of a system, when the study was planned.
};

struct Item {
  int subject = 0;
  std::vector<Turn> simulated = {};  ///< In a study of users. The last turn may have no answer.
};

/// One goal, with every subject once.
struct Round {
  std::string goal;
  bool simple = false;
  std::vector<Item> items = {};  ///< In the order in which they are met.
};

struct Rater {
  std::string name;
  std::vector<Round> rounds = {};
};

struct Question {
  const char* name;
  const char* text;
};

struct Plan {
  std::string id;  ///< Ties answers to their study.
  std::string task;
  bool of_users = false;
  uint64_t seed = 0;
  std::vector<Subject> subjects = {};
  std::vector<Rater> raters = {};

  [[nodiscard]] std::span<const Question> questions() const;
  /// Answers run from the least to the most: 0 for no and 1 for yes, or a rating.
  [[nodiscard]] int least_answer() const { return of_users ? 1 : 0; }
  [[nodiscard]] int most_answer() const { return of_users ? 5 : 1; }
  [[nodiscard]] size_t items_of(const Rater& rater) const { return rater.rounds.size() * subjects.size(); }
};

/// What a rater did with one item. Their records are in the order of their rounds and items.
struct Record {
  std::vector<Turn> turns = {};
  bool ended = false;  ///< The talking is over, and the questions have begun.
  std::vector<int> answers = {};
};

/// A study's folder.
class Study {
 public:
  static bool is_in(const Path& folder);
  /// Fails unless `folder` is absent or empty.
  static void require_room(const Path& folder);
  /// Gives the plan its id, and stores it.
  static void create(const Path& folder, Plan plan);

  explicit Study(Path folder);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  /// The position of a rater that must exist. Case makes no difference.
  [[nodiscard]] int rater_named(const std::string& name) const;
  [[nodiscard]] Path answers_file(int rater) const;
  /// All but the last are complete.
  [[nodiscard]] std::vector<Record> records(int rater) const;
  void save(int rater, const std::vector<Record>& records) const;

 private:
  Path folder_;
  Plan plan_;
};

/// One JSON object, in which a turn has the form that it has in a study's files.
std::string dialogues_json(const Dialogues& dialogues);
/// The rater's name, and how many of their items they have finished, as one JSON object.
std::string progress_json(const Study& study, int rater);
/// The size of a plan, as one JSON object.
std::string plan_json(const Plan& plan);

/// Changes with anything that decides the system's answers.
std::string signature_of(const System& system, const SystemChoice& choice);

}  // namespace throng::chat

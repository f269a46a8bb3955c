// The `[test]` table.
#pragma once

#include <string>
#include <vector>

#include "data/settings.hpp"
#include "multidomain/user.hpp"
#include "text/words.hpp"

namespace throng::rlhf::exam {

struct TestUser {
  std::string name;
  multidomain::Temper temper;
};

/// A count of zero takes all. A list of systems holds their names.
struct TestSettings {
  std::string split;
  int dialogues = 0;
  int fold_dialogues = 0;
  bool standard_scorer = true;
  Words end_to_end;  ///< The systems that are tested in that setting too, as for the next.
  Words response;

  TestUser user;  ///< The paper's.
  int goals = 0;
  int runs = 0;
  Words goal_kinds;  ///< The first of these, with the first hearing, is the main test.
  Words hearings;
  Words variants;  ///< The systems that are tested with the other kinds and hearings too.

  Words other_users;  ///< The systems that meet `users` and `held_out`.
  std::vector<TestUser> users;
  std::vector<TestUser> held_out;
  int user_goals = 0;
  int user_runs = 0;

  /// `crowd` are the users that systems train with; the first is the paper's.
  static TestSettings read(const Settings& test, const Words& crowd);
};

}  // namespace throng::rlhf::exam

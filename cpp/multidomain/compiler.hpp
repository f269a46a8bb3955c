// Turns the corpus and ConvLab-2's files into tables, so that no rule needs a string.
#pragma once

#include <set>

#include "multidomain/tables.hpp"
#include "multiwoz/goals.hpp"
#include "text/vocabulary.hpp"

namespace throng::multidomain {

/// `tables` is all zeros, and `values` is empty.
void compile_tables(const Path& data_folder, Tables& tables, Vocabulary& values);

std::string text_of(const Vocabulary& values, Value value);

/// What the stages share.
struct Compilation {
  Path data_folder;
  Tables& tables;
  Vocabulary& values;
  /// What the data gives each slot, and so what can be said of it, beside the fixed values.
  std::set<Value> seen[kRealDomains][kSlots] = {};

  /// Notes that a slot can have this value.
  Value add(Domain domain, Slot slot, const std::string& text);
};

/// Fills in the corpus's goals and the goal model.
void compile_goals(Compilation& compilation, const std::vector<multiwoz::WrittenGoal>& goals);
/// Fills in the forms, the meanings and their sets of rows, once all values are known.
void compile_meanings(Compilation& compilation);

}  // namespace throng::multidomain

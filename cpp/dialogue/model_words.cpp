#include "dialogue/model_words.hpp"

#include <set>

namespace throng {
namespace {

// Each stands for all the words of its sort that have no token of their own.
constexpr const char* kOtherWord = "unknownword";
constexpr const char* kOtherSign = "#";
constexpr const char* kOtherNumber = "99999";
constexpr const char* kOtherTime = "0:00am";

std::set<ValueId> values_in_task(const Task& task, int slot) {
  std::set<ValueId> values;
  for (const Goal& goal : task.tables.goals) {
    if (has_bit(goal.first_slots, slot)) values.insert(goal.first[slot]);
  }
  for (int row = 0; slot < kMaxSearchSlots && row < task.tables.row_count; ++row)
    values.insert(task.tables.cells[row * kMaxSearchSlots + slot]);
  if (values.empty()) values.insert(kDontCare);
  return values;
}

}  // namespace

void add_model_words(Task& task) {
  for (const char* word : {kOtherWord, kOtherSign, kOtherNumber, kOtherTime}) task.add_token(word);
  task.add_tokens(task.state_words.texts());
  task.add_tokens(task.classifier_vocabulary.texts());
  std::vector<ValueId>& values = task.tables.invented_values;
  for (const Slot* slot : task.schema.value_slots(kEveryValueSlot)) {
    const auto first = static_cast<int32_t>(values.size());
    for (const std::string& value : slot->invented) values.push_back(task.add_value(value));
    if (slot->invented.empty()) {
      for (const ValueId value : values_in_task(task, slot->index)) values.push_back(value);
    }
    task.tables.invented[slot->index] = {first, static_cast<int32_t>(values.size()) - first};
  }
}

int32_t Task::nearest_token(const std::string& word) const {
  if (const int own = tokens.find(word); own != Vocabulary::kAbsent) return own;
  if (is_time(word)) return tokens.find(kOtherTime);
  if (is_number(word)) return tokens.find(kOtherNumber);
  const Words read = classifier_words(word);
  if (read.empty()) return tokens.find(kOtherSign);
  const int spelt_out = tokens.find(read.front());
  return spelt_out != Vocabulary::kAbsent ? spelt_out : tokens.find(kOtherWord);
}

}  // namespace throng

#include "bench/task_export.hpp"

#include "bench/handover.hpp"

namespace throng::bench {
namespace {

using Row = std::vector<int32_t>;

/// `fields` gives an element's row, of `columns` numbers.
template <class T, class Fields>
void put_rows(TensorFile& file, const std::string& name, const std::vector<T>& array, Shape columns,
              const Fields& fields) {
  Row values;
  for (const T& element : array) {
    const Row row = fields(element);
    values.insert(values.end(), row.begin(), row.end());
  }
  columns.insert(columns.begin(), std::ssize(array));
  put_integers(file, "task." + name, columns, values);
}

Row goal_row(const Goal& goal) {
  Row row(std::begin(goal.first), std::end(goal.first));
  row.insert(row.end(), std::begin(goal.second), std::end(goal.second));
  row.insert(row.end(), {goal.first_slots, goal.second_slots, goal.requests});
  return row;
}

Row phrase_row(const Phrase& phrase) {
  return {phrase.pieces.first, phrase.pieces.count, phrase.request_cues};
}

Row token_row(const Token& token) {
  return {token.classifier_word, token.state_word,        token.trie_node,
          token.value,           token.is_number ? 1 : 0, token.is_time ? 1 : 0};
}

Row trie_row(const TrieNode& node) {
  return {node.token,     node.children.first, node.children.count, node.mark,
          node.not_after, node.slot,           node.value,          node.characters};
}

Row cue_row(const CountCue& cue) {
  return {cue.before.first, cue.before.count, cue.after.first,
          cue.after.count,  cue.slot,         cue.accepts ? 1 : 0};
}

Row indifference_row(const Wording& wording) {
  Row row;
  for (const Range& range : wording.indifference) row.insert(row.end(), {range.first, range.count});
  return row;
}

}  // namespace

void export_task(const TaskTables& task, TensorFile& file) {
  put_rows(file, "goals", task.goals, {2 * kValueSlots + 3}, goal_row);
  put_rows(file, "tokens", task.tokens, {6}, token_row);
  put_rows(file, "values", task.values, {3}, phrase_row);
  put_rows(file, "sentences", task.sentences, {3}, phrase_row);
  put_rows(file, "trie", task.trie, {8}, trie_row);
  put_rows(file, "count_cues", task.count_cues, {6}, cue_row);
  put_rows(file, "indifference", task.wordings, {kMaxSearchSlots, 2}, indifference_row);
  put_rows(file, "first_menu", task.wordings, {}, [](const Wording& wording) { return Row{wording.menus}; });
  put_rows(file, "choices", task.choices, {2}, [](Range range) { return Row{range.first, range.count}; });
  put_rows(file, "candidates", task.candidates, {}, [](Candidate one) { return Row{one.sentence}; });
  put_integers(file, "task.cells", {task.row_count, kMaxSearchSlots},
               Row(task.cells.begin(), task.cells.end()));
  put_integers(file, "task.marks", {kValueSlots}, task.marks);
  put_integers(file, "task.pieces", {std::ssize(task.pieces)}, task.pieces);
  put_integers(file, "task.menus", {std::ssize(task.menus)}, task.menus);
  std::vector<float> cumulative;
  for (const Candidate& candidate : task.candidates) cumulative.push_back(candidate.cumulative);
  file.put_floats("task.cumulative", {std::ssize(cumulative)}, cumulative);
}

}  // namespace throng::bench

#include "dialogue/examples.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/error.hpp"
#include "data/csv.hpp"
#include "dialogue/extraction.hpp"

namespace throng {
namespace {

/// `labels` gives the act of each number, for files that label with numbers.
std::vector<ActExample> read_examples(const Path& file, const Words& labels) {
  const CsvTable table = CsvTable::read(file);
  const size_t text = table.column("utt");
  const size_t label = table.column("y");
  std::vector<ActExample> examples;
  for (const Words& row : table.rows) {
    std::string name = row[label];
    for (size_t number = 0; number < labels.size(); ++number) {
      if (row[label] == std::to_string(number)) name = labels[number];
    }
    const auto* const act = std::find(kUserActNames.begin(), kUserActNames.end(), name);
    require(act != kUserActNames.end(), "{}, row {}: \"{}\" is not a user act", table.origin,
            examples.size() + 2, name);
    examples.push_back({row[text], static_cast<UserAct>(act - kUserActNames.begin())});
  }
  require(!examples.empty(), "{} has no sentences", table.origin);
  return examples;
}

/// A sentence as the system would have it after a faultless extraction.
std::string delexicalised(const Task& task, int sentence) {
  const Range pieces = task.tables.sentences[sentence].pieces;
  Words words;
  for (const int32_t piece : std::span(task.tables.pieces).subspan(pieces.first, pieces.count)) {
    words.push_back(task.tokens[piece < 0 ? task.tables.marks[-1 - piece] : piece]);
  }
  return join(words);
}

/// All that the users can say, with the acts that have few sentences repeated.
ActExamples examples_from_wording(const Task& task) {
  constexpr size_t kLeastPerAct = 128;
  std::map<UserAct, Vocabulary> by_act;
  for (int sentence = 0; sentence < std::ssize(task.sentences); ++sentence) {
    const std::string text = delexicalised(task, sentence);
    if (!text.empty()) by_act[task.sentences[sentence].act].add(text);
  }
  ActExamples examples;
  for (const auto& [act, sentences] : by_act) {
    const Words& texts = sentences.texts();
    for (const std::string& text : texts) examples.valid.push_back({text, act});
    for (size_t i = 0; i < std::max(texts.size(), kLeastPerAct); ++i)
      examples.train.push_back({texts[i % texts.size()], act});
  }
  return examples;
}

void collect_words(Task& task) {
  std::map<std::string, int> counts;
  std::set<std::string> read;
  for (const auto* split : {&task.examples.train, &task.examples.valid, &task.examples.test}) {
    for (const ActExample& example : *split) {
      for (const std::string& word : counted_words(example.text)) ++counts[word];
      for (const std::string& word : classifier_words(example.text)) read.insert(word);
    }
  }
  std::vector<std::pair<std::string, int>> counted(counts.begin(), counts.end());
  std::stable_sort(counted.begin(), counted.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  counted.resize(std::min<size_t>(counted.size(), kMaxStateWords));
  std::sort(counted.begin(), counted.end());
  for (const auto& entry : counted) task.state_words.add(entry.first);
  task.tables.state_words = task.state_words.size();
  task.classifier_vocabulary.add("<unknown>");
  for (const std::string& word : read) task.classifier_vocabulary.add(word);
}

/// The classifier reads a slot's mark as the word that stands for that slot in its labelled sentences.
std::string as_labelled(const Task& task, const std::string& token) {
  for (const Slot& slot : task.schema.slots()) {
    if (token == slot.mark && task.classifier_vocabulary.find(token) == Vocabulary::kAbsent)
      return slot.placeholder;
  }
  return token;
}

}  // namespace

void add_examples(Task& task, const Settings& settings, const TaskPaths& paths) {
  task.classifier_hidden = settings.small_integer("hidden", 200, {8, 200});
  if (settings.has("train")) {
    const Words labels = settings.texts("labels", Words{});
    const auto split = [&](const char* key) {
      return read_examples(paths.resolve(settings.text(key)), labels);
    };
    task.examples = {split("train"), split("valid"),
                     settings.has("test") ? split("test") : std::vector<ActExample>{}};
  } else {
    task.examples = examples_from_wording(task);
  }
  collect_words(task);
  link_tokens(task);
}

void link_tokens(Task& task) {
  for (int id = 0; id < task.tokens.size(); ++id) {
    const Words counted = counted_words(task.tokens[id]);
    const std::vector<int32_t> read = task.classifier_input(as_labelled(task, task.tokens[id]));
    task.tables.tokens[id].state_word = counted.empty() ? kNone : task.state_words.find(counted.front());
    task.tables.tokens[id].classifier_word = read.empty() ? kNone : read.front();
  }
}

}  // namespace throng

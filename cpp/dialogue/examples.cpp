#include "dialogue/examples.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "data/csv.hpp"
#include "data/problems.hpp"
#include "dialogue/hearing.hpp"
#include "dialogue/labelled.hpp"

namespace throng {
namespace {

/// The classifier never reads a value, so one that is left in a sentence teaches it nothing.
void check_delexicalised(const Task& task, const CsvTable& table, size_t column, Problems& problems) {
  Listener listener(task);
  for (size_t row = 0; row < table.rows.size(); ++row) {
    const Heard heard = listener.hear(table.rows[row][column]);
    const Mentions& mentions = heard.mentions;
    if (heard.length == 0) problems.warn("{}: the sentence is empty", table.where(row));
    for (const Slot* slot : task.schema.value_slots(mentions.slots)) {
      problems.warn("{}: the sentence has \"{:.80}\" where the classifier will read \"{}\"", table.where(row),
                    listener.value(mentions.values[slot->index]), slot->placeholder);
    }
  }
}

void check_every_act(const Task& task, const Path& file, Problems& problems) {
  for (int index = 0; index < kUserActs && !task.examples.train.empty(); ++index) {
    const auto has_act = [&](const std::vector<ActExample>& examples) {
      return std::ranges::any_of(examples, [&](const ActExample& example) {
        return index_of(example.act) == index && !example.text.empty();
      });
    };
    if (has_act(task.sentences) && !has_act(task.examples.train))
      problems.warn("{}: no sentence is labelled \"{}\", so the classifier will never give that act",
                    file.string(), kUserActNames[index]);
  }
}

/// `labels` gives the act of each number, for files that label with numbers.
std::vector<ActExample> read_examples(const Task& task, const Path& file, const Words& labels,
                                      Problems& problems) {
  const CsvTable table = CsvTable::read(file, {"utt", "y"}, problems);
  const size_t text = table.column("utt");
  const size_t label = table.column("y");
  require(!table.rows.empty(), "{} has no sentences", table.origin);
  if (problems.collects()) check_delexicalised(task, table, text, problems);
  std::vector<ActExample> examples;
  for (size_t row = 0; row < table.rows.size(); ++row) {
    const Words& cells = table.rows[row];
    std::string name = cells[label];
    for (size_t number = 0; number < labels.size(); ++number) {
      if (cells[label] == std::to_string(number)) name = labels[number];
    }
    problems.attempt([&] {
      const UserAct act = user_act_named(name, table.where(row));
      require(cells[text].size() <= kMaxTokens || classifier_words(cells[text]).size() <= kMaxTokens,
              "{}: the sentence has more than {} words", table.where(row), kMaxTokens);
      examples.push_back({cells[text], act});
    });
  }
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

void add_examples(Task& task, const Settings& settings, Problems& problems) {
  task.classifier_hidden = settings.small_integer("hidden", 200, {8, 200});
  if (settings.has("train")) {
    const Words labels = settings.texts("labels", Words{});
    const auto split = [&](const char* key) {
      std::vector<ActExample> examples;
      problems.attempt(
          [&] { examples = read_examples(task, task.paths.resolve(settings.text(key)), labels, problems); });
      return examples;
    };
    task.examples = {split("train"), split("valid"),
                     settings.has("test") ? split("test") : std::vector<ActExample>{}};
    check_every_act(task, task.paths.resolve(settings.text("train")), problems);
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

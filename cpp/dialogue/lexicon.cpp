#include "dialogue/lexicon.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "data/problems.hpp"

namespace throng {
namespace {

class LexiconBuilder {
 public:
  explicit LexiconBuilder(Task& task) : task_(task) {}

  void add_slot(size_t position) {
    const Slot& slot = task_.schema.slots()[position];
    Vocabulary values;
    for (const Words& row : task_.database.rows) values.add(row[position]);
    for (const std::string& value : slot.values) values.add(value);
    for (const std::string& value : slot.kind == Kind::kYesNo ? Words{"yes", "no"} : Words{})
      values.add(value);
    const std::set<std::string> never(slot.never.begin(), slot.never.end());
    std::vector<std::pair<Words, std::string>> shortened;
    for (const std::string& value : values.texts()) {
      if (never.contains(value)) continue;
      if (slot.kind == Kind::kYesNo || !slot.said.empty()) {
        add_sayings(slot, value);
        continue;
      }
      Words words = task_.normalizer.tokens(value);
      add_value(slot, words, task_.literal_values ? join(words) : value);
      for (const std::string& optional : slot.optional_words) {
        if (std::erase(words, lower_case(optional)) == 0) continue;
        shortened.emplace_back(words, task_.literal_values ? join(words) : value);
        break;
      }
    }
    // A full value keeps a phrase that is also the short form of another.
    for (const auto& [words, value] : shortened) add_value(slot, words, value);
  }

  TrieNode* add_phrase(const Words& words, const std::string& mark) {
    if (words.empty()) return nullptr;
    Branch* branch = &root_;
    for (const std::string& word : words) branch = &branch->children[task_.add_token(word)];
    if (branch->node.mark != kNone) return nullptr;
    branch->node.mark = task_.add_token(mark);
    branch->node.characters = static_cast<int32_t>(join(words).size());
    return &branch->node;
  }

  void finish() {
    const Range first_words = flatten(root_);
    for (int node = first_words.first; node < first_words.first + first_words.count; ++node) {
      task_.tables.tokens[task_.tables.trie[node].token].trie_node = node;
    }
  }

 private:
  struct Branch {
    TrieNode node;
    std::map<int32_t, Branch> children;
  };

  void add_sayings(const Slot& slot, const std::string& value) {
    const Words sayings = slot.sayings(value);
    for (const std::string& phrase : sayings)
      add_value(slot, task_.normalizer.tokens(phrase), sayings.front());
  }

  void add_value(const Slot& slot, const Words& words, const std::string& value) {
    require(words.size() <= kMaxTokens || !slot.takes_value(),
            "{}: a value of \"{}\" has more than {} words: {:.80}", (task_.paths.task / "task.toml").string(),
            slot.name, kMaxTokens, value);
    TrieNode* node = words.size() <= kMaxTokens ? add_phrase(words, slot.mark) : nullptr;
    if (node == nullptr || !slot.takes_value()) return;
    node->slot = static_cast<int16_t>(slot.index);
    node->value = task_.add_value(value);
    for (const std::string& exception : slot.not_after) {
      const Words pair = task_.normalizer.tokens(exception);
      if (!pair.empty() && Words(pair.begin() + 1, pair.end()) == words)
        node->not_after = task_.add_token(pair.front());
    }
  }

  /// Stores a branch's children side by side, and returns where.
  Range flatten(const Branch& branch) {  // NOLINT(misc-no-recursion): no deeper than a phrase is long.
    std::vector<TrieNode>& trie = task_.tables.trie;
    const Range children{static_cast<int32_t>(trie.size()), static_cast<int32_t>(branch.children.size())};
    trie.resize(trie.size() + children.count);
    int at = children.first;
    for (const auto& [token, child] : branch.children) {
      TrieNode node = child.node;
      node.token = token;
      node.children = flatten(child);
      trie[at++] = node;
    }
    return children;
  }

  Task& task_;
  Branch root_;
};

/// "party of #" accepts the number at `#`; "!looking for #" refuses it.
void add_count_cue(Task& task, const Slot& slot, std::string_view cue) {
  const bool accepts = !cue.starts_with('!');
  cue.remove_prefix(accepts ? 0 : 1);
  const size_t number = cue.find('#');
  require(number != std::string_view::npos,
          "{}: the cue \"{}\" of the slot \"{}\" needs a # where the number goes",
          (task.paths.task / "task.toml").string(), cue, slot.name);
  const Range before = task.add_tokens(task.normalizer.tokens(cue.substr(0, number)));
  const Range after = task.add_tokens(task.normalizer.tokens(cue.substr(number + 1)));
  task.tables.count_cues.push_back({before, after, slot.index, accepts});
  ++task.tables.count_cue_count;
}

}  // namespace

void add_lexicon(Task& task, const Settings& settings, Problems& problems) {
  LexiconBuilder builder(task);
  for (size_t position = 0; position < task.schema.slots().size(); ++position) {
    const Slot& slot = task.schema.slots()[position];
    if (is_one_of(slot.kind, Kind::kList, Kind::kYesNo) && slot.takes_value()) builder.add_slot(position);
    if (slot.kind != Kind::kCount) continue;
    for (const std::string& cue : slot.cues) problems.attempt([&] { add_count_cue(task, slot, cue); });
  }
  for (size_t position = 0; position < task.schema.slots().size(); ++position) {
    if (!task.schema.slots()[position].takes_value()) builder.add_slot(position);
  }
  for (const Settings& extra : settings.sections("marks")) {
    const std::string mark = extra.text("mark");
    for (const std::string& phrase : extra.texts("phrases"))
      builder.add_phrase(task.normalizer.tokens(phrase), mark);
  }
  builder.finish();
}

}  // namespace throng

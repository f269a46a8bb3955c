#include "users/gpt/sources.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>
#include <sstream>

#include "core/error.hpp"

namespace throng::gpt {
namespace {

std::set<std::string> corpus_names(const std::vector<Stage>& stages) {
  std::set<std::string> names;
  for (const Stage& stage : stages) {
    if (stage.labelled) names.insert("");
    names.insert(stage.simulated.begin(), stage.simulated.end());
  }
  return names;
}

std::string text_of(const Schema& schema, Form form, const UserCorpus& corpus) {
  std::string text;
  for (const CorpusDialogue& dialogue : corpus) {
    for (const Script& script : scripts_of(schema, form, dialogue)) {
      for (const Part& part : script) text.append(part.text).append(" ");
    }
  }
  return text;
}

}  // namespace

Sources::Sources(const Task& task, const KindSettings& settings)
    : task_(Task::load(absolute(task.paths.task).string(), task.paths.data)), settings_(settings) {}

bool Sources::are_for(const Task& task) const {
  return absolute(task.paths.task) == task_.paths.task && task.paths.data == task_.paths.data;
}

const Simulation& Sources::simulation(Backend& backend, const std::string& user) {
  return simulations_.try_emplace(user, backend, task_, user, settings_.simulation).first->second;
}

const UserCorpus& Sources::corpus(Backend& backend, const std::string& name) {
  if (const auto made = corpora_.find(name); made != corpora_.end()) return made->second;
  if (!name.empty()) return corpora_[name] = simulation(backend, name).play(backend);
  UserCorpus labelled = labelled_corpus(task_);
  labelled.resize(std::min<size_t>(labelled.size(), settings_.labelled_dialogues));
  return corpora_[name] = std::move(labelled);
}

std::string Sources::task_text() const {
  std::string text =
      fmt::format("{} {} {}", kGreeting, fmt::join(task_.system_wording, " "), join(task_.values));
  for (const Words& row : task_.database.rows) text += " " + join(row);
  for (const Slot& slot : schema().slots())
    text += fmt::format(" {} {} {}", slot.name, slot.spoken, slot.placeholder);
  return lower_case(text);
}

std::string Sources::signature(Backend& backend, const std::vector<Stage>& stages) {
  std::string text = task_text();
  for (const std::string& name : corpus_names(stages))
    text +=
        name.empty() ? text_of(schema(), {}, corpus(backend, name)) : simulation(backend, name).signature();
  return sha256(text);
}

Words Sources::words(Backend& backend, const std::vector<Stage>& stages, Form form) {
  std::string text = task_text() + " ";
  for (const std::string& name : corpus_names(stages)) text += text_of(schema(), form, corpus(backend, name));
  std::unordered_map<std::string, int> counts;
  std::istringstream stream(text);
  for (std::string word; stream >> word;) ++counts[word];
  Words words;
  // The root keeps the order of the counts, and spares learning a vocabulary most of its work.
  for (const auto& [word, count] : std::map(counts.begin(), counts.end()))
    words.insert(words.end(), static_cast<size_t>(std::ceil(std::sqrt(count))), spaced(word));
  return words;
}

Lessons Sources::lessons(Backend& backend, const Stage& stage, Form form, const LanguageModel& model,
                         RandomKey key) {
  constexpr size_t kHeldOutEvery = 10;
  WordEncoder encoder(model.tokenizer);
  Lessons lessons;
  const auto add = [&](const UserCorpus& dialogues, size_t index) {
    std::vector<Example>& examples = index % kHeldOutEvery == 0 ? lessons.validation : lessons.train;
    for (const Script& script : scripts_of(schema(), form, dialogues[index]))
      examples.emplace_back(script, encoder, model.weights.config.positions);
  };
  for (size_t i = 0; stage.labelled && i < corpus(backend, "").size(); ++i) add(corpus(backend, ""), i);
  const uint32_t each = settings_.simulation.dialogues;
  const auto all = static_cast<uint32_t>(each * stage.simulated.size());
  for (uint32_t i = 0; i < std::min<uint32_t>(all, stage.sample); ++i) {
    const uint32_t drawn = permuted_index(key, i, all);
    add(corpus(backend, stage.simulated[drawn / each]), drawn % each);
  }
  require(!lessons.train.empty() && !lessons.validation.empty(),
          "a sample of {} dialogues is too small to hold some out for validation", stage.sample);
  return lessons;
}

}  // namespace throng::gpt

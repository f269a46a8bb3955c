#include "support/tasks.hpp"

#include "rl/act_classifier.hpp"

namespace throng::testing {

const Task& sample_task() {
  static const Task task = Task::load("sample", {});
  return task;
}

const TensorFile& sample_classifier() {
  static const TensorFile classifier = act_classifier(cpu_backend(), sample_task());
  return classifier;
}

EditedTask::EditedTask() {
  std::filesystem::copy(source_folder() / "tasks/sample", folder_.path(),
                        std::filesystem::copy_options::recursive);
}

EditedTask& EditedTask::replace(const std::string& file, const std::string& from, const std::string& to) {
  std::string text = read_bytes(folder_ / file);
  return write(file, text.replace(text.find(from), from.size(), to));
}

EditedTask& EditedTask::write(const std::string& file, const std::string& contents) {
  write_atomically(folder_ / file, contents);
  return *this;
}

std::string extract(Task& task, const std::string& text) {
  Utterance utterance{};
  for (const std::string& word : task.normalizer.tokens(text))
    utterance.tokens[utterance.length++] = task.add_token(word);
  const TaskView view = host_view(task.tables);
  const Mentions mentions = Extractor(view, utterance).run();
  Words parts;
  for (int i = 0; i < utterance.length; ++i) parts.push_back(task.tokens[utterance.tokens[i]]);
  parts.emplace_back("|");
  for (const Slot* slot : task.schema.value_slots(mentions.slots))
    parts.push_back(slot->name + "=" + task.values[mentions.values[slot->index]]);
  return join(parts);
}

}  // namespace throng::testing

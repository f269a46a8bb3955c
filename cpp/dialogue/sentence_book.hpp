#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/buffer.hpp"
#include "dialogue/task.hpp"

namespace throng {

/// A task's sentences, followed by those that networks write while dialogues are played. Each new one is
/// compiled once, and is then spoken by the same rules as a template.
class SentenceBook {
 public:
  static constexpr int kMostWritten = 1 << 20;

  SentenceBook(Backend& backend, const Task& task);

  /// The number of a sentence with placeholders. Words that could take it past `kMaxTokens` are not spoken.
  int32_t add(const std::string& text);
  [[nodiscard]] const std::string& text(int32_t sentence) const;
  /// In lower case, with `values[slot]` for each placeholder.
  [[nodiscard]] std::string with_values(int32_t sentence, const ValueId* values) const;
  /// A message's sentence and clause, with placeholders or with the user's values.
  [[nodiscard]] std::string text(Message message) const;
  [[nodiscard]] std::string user_text(Message message, const Wishes& wishes) const;

  /// Copies new sentences to the device.
  void publish();
  /// `view` with this book's sentences. The device's addresses never change; the host's hold until `add`.
  [[nodiscard]] TaskView on_device(TaskView view) const;
  [[nodiscard]] TaskView on_host() const;

  [[nodiscard]] const Task& task() const { return task_; }
  [[nodiscard]] int32_t first_written() const { return static_cast<int32_t>(task_.sentences.size()); }
  [[nodiscard]] const Words& written() const { return written_; }

 private:
  const Task& task_;
  std::array<int, kValueSlots> longest_values_;
  std::vector<Phrase> sentences_;
  std::vector<int32_t> pieces_;
  Words written_;
  std::unordered_map<std::string, int32_t> numbers_;
  Buffer<Phrase> device_sentences_;
  Buffer<int32_t> device_pieces_;
  size_t published_sentences_ = 0;
  size_t published_pieces_ = 0;
};

}  // namespace throng

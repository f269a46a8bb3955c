#include "dialogue/sentence_book.hpp"

#include <algorithm>

#include "dialogue/wording.hpp"

namespace throng {
namespace {

constexpr size_t kPiecesPerSentence = 24;

}  // namespace

SentenceBook::SentenceBook(Backend& backend, const Task& task)
    : task_(task),
      longest_values_(longest_values(task.tables)),
      sentences_(task.tables.sentences),
      pieces_(task.tables.pieces) {
  const bool grows = std::ranges::any_of(task.tables.wordings, [](const Wording& wording) {
    return is_one_of(wording.mind, Mind::kSentences, Mind::kActsAndSentences);
  });
  const size_t room = grows ? kMostWritten : 0;
  device_sentences_ = Buffer<Phrase>(backend, sentences_.size() + room);
  device_pieces_ = Buffer<int32_t>(backend, pieces_.size() + room * kPiecesPerSentence);
  publish();
}

int32_t SentenceBook::add(const std::string& text) {
  if (const auto found = numbers_.find(text); found != numbers_.end()) return found->second;
  require(
      sentences_.size() < device_sentences_.size() && pieces_.size() + kMaxTokens <= device_pieces_.size(),
      "the users' networks have written {} different sentences, which is the limit; a network that "
      "rarely repeats itself needs more training",
      written_.size());
  SplitSentence split = task_.split_sentence(text, kEveryValueSlot);
  split.phrase.pieces.first = static_cast<int32_t>(pieces_.size());
  int length = 0;
  for (size_t i = 0; i < split.words.size(); ++i) {
    const int slot = split.slots[i];
    length += slot == kNone ? 1 : longest_values_[slot];
    if (length > kMaxTokens) break;
    pieces_.push_back(slot == kNone ? task_.nearest_token(split.words[i]) : -1 - slot);
    ++split.phrase.pieces.count;
  }
  if (std::ranges::adjacent_find(split.words, std::not_equal_to()) == split.words.end())
    split.phrase.manner |= set_of(Manner::kOneWord);
  const auto number = static_cast<int32_t>(sentences_.size());
  sentences_.push_back(split.phrase);
  written_.push_back(text);
  numbers_.emplace(text, number);
  return number;
}

const std::string& SentenceBook::text(int32_t sentence) const {
  return sentence < first_written() ? task_.sentences[sentence].text : written_[sentence - first_written()];
}

std::string SentenceBook::with_values(int32_t sentence, const ValueId* values) const {
  return task_.with_values(text(sentence), sentences_[sentence].slots, values);
}

std::string SentenceBook::text(Message message) const {
  const std::string& sentence = text(message.sentence);
  return message.clause == kNone ? sentence : sentence + (sentence.empty() ? "" : " ") + text(message.clause);
}

std::string SentenceBook::user_text(Message message, const Wishes& wishes) const {
  std::array<ValueId, kValueSlots> values{};
  for (int slot = 0; slot < kValueSlots; ++slot) values[slot] = wishes.value_of(slot);
  return task_.with_values(text(message), sentences_[message.sentence].slots, values.data());
}

void SentenceBook::publish() {
  device_sentences_.upload(std::span(sentences_).subspan(published_sentences_), published_sentences_);
  device_pieces_.upload(std::span(pieces_).subspan(published_pieces_), published_pieces_);
  published_sentences_ = sentences_.size();
  published_pieces_ = pieces_.size();
}

TaskView SentenceBook::on_device(TaskView view) const {
  view.sentences = device_sentences_.data();
  view.pieces = device_pieces_.data();
  return view;
}

TaskView SentenceBook::on_host() const {
  TaskView view = host_view(task_.tables);
  view.sentences = sentences_.data();
  view.pieces = pieces_.data();
  return view;
}

}  // namespace throng

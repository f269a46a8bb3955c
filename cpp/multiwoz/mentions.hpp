// Finds the words of a reply that give slot values.
#pragma once

#include <unordered_map>

#include "multiwoz/corpus.hpp"

namespace throng::multiwoz {

/// Slots by the spelling of their values, without spaces or marks and with digits for number words.
class Lexicon {
 public:
  void add(std::string_view value, const std::string& slot);
  /// A value of a database or a state, in its usual variants, under the slot that acts have for it.
  void add_field(const std::string& domain, const std::string& name, std::string_view value);
  [[nodiscard]] const std::string* find(const std::string& spelling) const;

 private:
  std::unordered_map<std::string, std::string> slots_;
};

/// A reply whose words are claimed by one span each, by the surest evidence first.
class Mentions {
 public:
  /// `reply` must outlive it.
  explicit Mentions(std::string_view reply);

  /// Claims the free occurrence of the value that is likeliest to be meant, if there is one.
  bool claim_value(const std::string& slot, std::string_view value);
  /// Claims every word that holds this booking reference.
  void claim_reference(std::string_view reference);
  /// Claims the longest phrases that the lexicon knows.
  void claim_known(const Lexicon& lexicon);
  /// Claims what has the form of a value, such as a time or a price.
  void claim_by_form();

  [[nodiscard]] const std::vector<Span>& spans() const { return spans_; }
  [[nodiscard]] std::string text_of(const Span& span) const;
  /// The sentence that a span is in, with its closing mark.
  [[nodiscard]] std::string_view sentence_of(const Span& span) const;
  /// Whether the nearest cue before a time or a place speaks of arriving rather than of leaving.
  [[nodiscard]] bool follows_arrival(const Span& span) const;

 private:
  [[nodiscard]] bool is_free(int first, int last) const;
  [[nodiscard]] std::string_view view(int first, int last) const;
  /// Calls `visit(last, spelling)` for each free phrase that starts at `first`, shortest first.
  template <class Visit>
  void for_each_phrase(int first, size_t longest, Visit visit) const;
  void claim(const Span& span);

  std::string_view reply_;
  std::vector<std::string_view> words_;
  Words spellings_;
  std::vector<bool> claimed_;
  std::vector<Span> spans_;
};

}  // namespace throng::multiwoz

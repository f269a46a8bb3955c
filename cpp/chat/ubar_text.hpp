// Between a person and a UBAR model: what the corpus's annotation supplies in training, and no person does.
#pragma once

#include "core/random.hpp"
#include "multiwoz/belief.hpp"
#include "multiwoz/cleaner.hpp"

namespace throng::chat {

/// Typed text as the corpus would have it. Brackets become spaces, so that none of it can be a marker.
std::string as_corpus_text(const multiwoz::Cleaner& cleaner, std::string text);

/// What a turn is about: a domain whose belief has changed, a new one for choice; else the last one that the
/// user names; else `previous`.
std::string domain_of_turn(const multiwoz::State& before, const multiwoz::State& after, std::string_view user,
                           const std::string& previous);
/// The last domain in an act span but `general`, or else `otherwise`.
std::string domain_of_acts(std::string_view acts, const std::string& otherwise);

/// Fills a response's placeholders from the database.
class Filler {
 public:
  /// `raw` and `cleaned` have the same rows.
  Filler(multiwoz::Databases raw, const multiwoz::Databases& cleaned);

  /// Begins a dialogue. `key` makes up its references and its taxi.
  void start(RandomKey key);
  /// A row that has been spoken of stays the subject for as long as it fits the belief.
  std::string fill(std::string response, std::string_view acts, const std::string& domain,
                   const multiwoz::State& belief);

 private:
  /// One domain's part in a response.
  struct Offer {
    std::string domain;
    multiwoz::Slots wanted;
    std::vector<int> rows;  ///< Those that fit, with the subject first.
    size_t current = 0;
    multiwoz::Ordered<Words> told = {};  ///< The values given since the current row was named, by slot.
  };

  Offer offer_for(const std::string& domain, const multiwoz::State& belief);
  std::string next_value(Offer& offer, const std::string& slot) const;
  [[nodiscard]] std::string made_up(const Offer& offer, const std::string& slot) const;
  /// Empty where the row has none.
  [[nodiscard]] std::string field(const std::string& domain, int row, const std::string& slot) const;

  multiwoz::Databases rows_;  ///< With the slots' short names.
  multiwoz::DamdDatabase database_;
  RandomKey key_{};
  multiwoz::Ordered<int> subjects_;
};

}  // namespace throng::chat

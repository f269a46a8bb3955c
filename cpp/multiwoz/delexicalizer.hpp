#pragma once

#include <set>
#include <unordered_map>

#include "multiwoz/cleaner.hpp"

namespace throng::multiwoz {

/// Puts placeholders such as `[value_phone]` in place of the values in a reply, as DAMD does.
class Delexicalizer {
 public:
  /// `cleaner` must outlive it.
  Delexicalizer(Cleaner& cleaner, const Databases& cleaned);

  /// By the spans where there are any, and else by patterns and the values in the databases.
  /// Spaces may come out doubled.
  [[nodiscard]] std::string response(std::string_view reply, std::span<const Span> spans) const;

 private:
  [[nodiscard]] std::string by_dictionary(std::string_view reply) const;
  void replace_ambiguous(std::string& text) const;

  const Cleaner& cleaner_;
  Slots phrases_;  ///< Values of several words with their placeholders, longest first.
  std::unordered_map<std::string, std::string> words_;
  std::set<std::string> ambiguous_;  ///< Stations and times, which belong to either end of a journey.
};

}  // namespace throng::multiwoz

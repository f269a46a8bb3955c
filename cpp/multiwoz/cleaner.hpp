// DAMD's cleaning of text and of slot values (Zhang, Ou and Yu, 2020).
#pragma once

#include <unordered_map>

#include "multiwoz/corpus.hpp"

namespace throng::multiwoz {

/// The short name of a slot of a state, a goal or a database: `leaveat` becomes `leave`.
std::string short_slot(std::string_view slot);

/// It remembers the values that it has cleaned, so each thread needs its own.
class Cleaner {
 public:
  /// Each line of `mapping` holds words, a tab, and the words that replace them.
  explicit Cleaner(std::string_view mapping);

  /// `text` is in lower case. Spaces may come out doubled.
  [[nodiscard]] std::string text(std::string_view text) const;
  /// Short names and cleaned values of a state or a goal. Values that clean to nothing are left out.
  Slots slots(const std::string& domain, const Slots& raw);
  Databases databases(const Databases& raw);

 private:
  const std::string& value(const std::string& domain, const std::string& slot, const std::string& raw);

  Slots mapping_;  ///< Each side with a space at both ends.
  std::unordered_map<std::string, std::string> values_;
};

}  // namespace throng::multiwoz

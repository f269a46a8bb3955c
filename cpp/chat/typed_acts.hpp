// The multi-domain task has no parser, so a person types the user's acts.
#pragma once

#include <unordered_map>

#include "multidomain/world.hpp"

namespace throng::chat {

class ActReader {
 public:
  /// `world` must outlive it.
  explicit ActReader(const multidomain::World& world);

  /// Reads `hotel-inform(area=north, stars=4)` as transcripts have it, or the short forms `hotel area=north
  /// stars=4`, `phone address` and `bye`. A line that names no domain is about `topic`, unless that is
  /// `kGeneral`. It throws `Unreadable`.
  [[nodiscard]] multidomain::UserUtterance read(const std::string& line, multidomain::Domain topic) const;

 private:
  [[nodiscard]] multidomain::Slot slot_named(multidomain::Domain domain, std::string_view name) const;
  [[nodiscard]] multidomain::Value value_named(multidomain::Domain domain, multidomain::Slot slot,
                                               std::string_view text) const;

  const multidomain::World& world_;
  std::unordered_map<std::string, std::vector<multidomain::Value>> values_;  ///< By their text in lower case.
};

constexpr const char* kActExamples =
    "This system hears acts, not sentences. To inform: hotel area=north stars=4. To request: hotel phone "
    "address. To book: people=2 day=monday stay=3. To leave: bye. The domains are attraction, restaurant, "
    "train, hotel, taxi, hospital and police; without one, the last is meant.";

}  // namespace throng::chat

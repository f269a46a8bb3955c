#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "data/files.hpp"

namespace throng {

/// A folder's file of scalars for TensorBoard. It is always written from its start: events that an earlier
/// process left in the same places stay as they are, with their times, and the first `write` cuts off all
/// others.
class EventFile {
 public:
  using Scalars = std::vector<std::pair<std::string, float>>;
  static constexpr const char* kName = "events.out.tfevents.throng";

  explicit EventFile(const Path& folder);

  void add(int64_t step, const Scalars& scalars);
  /// It does not wait for the disk.
  void write();

 private:
  /// `fields` are all of an event but its time.
  void add_event(const std::string& fields);

  Path path_;
  std::string earlier_;  ///< The file as it was found, until it is first written or departed from.
  size_t length_ = 0;    ///< Of what the file rightly holds.
  std::string unwritten_;
  bool cut_ = false;
};

}  // namespace throng

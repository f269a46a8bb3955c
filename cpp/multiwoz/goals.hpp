// The corpus's goals in full, as they were written for its users.
#pragma once

#include "multiwoz/corpus.hpp"

namespace throng::multiwoz {

class ArchiveFiles;

/// Slots and values keep their case and order. The flags `invalid` and `pre_invalid` are left out.
struct WrittenDomain {
  Slots info;
  Slots fail_info;
  Slots book;
  Slots fail_book;
  Words requests;
};

struct WrittenGoal {
  std::string id;
  Split split;
  Ordered<WrittenDomain> domains;
  Words message;  ///< The instructions, line by line.
};

/// Every dialogue's goal, in the order of the archive. It takes the archive's `data.json`.
std::vector<WrittenGoal> read_goals(ArchiveFiles& archive);

}  // namespace throng::multiwoz

// Dialogues as sequences to learn from.
#pragma once

#include "nn/packed_batch.hpp"
#include "users/gpt/format.hpp"

namespace throng::gpt {

struct Part {
  std::string text;
  bool written = false;  ///< In a dialogue, the network writes this part; it is given the others.
  bool aside = false;    ///< Later parts do not see it.
};

/// One turn in the released form, and one dialogue in the paper's. There, later turns see each sentence with
/// its values, so the sentence with placeholders, which the network writes, is an aside.
using Script = std::vector<Part>;

std::vector<Script> scripts_of(const Schema& schema, Form form, const CorpusDialogue& dialogue);

/// A script as a tree of tokens.
class Example {
 public:
  /// The parts that would pass the model's last position are left out.
  Example(const Script& script, WordEncoder& encoder, int positions);

  /// Written tokens get a weight of 1, and given ones `given_weight`.
  void add_to(PackedBatch& batch, float given_weight) const;
  [[nodiscard]] int64_t size() const { return std::ssize(tokens_); }

 private:
  struct Stretch {
    int size;
    bool written;
    bool aside;
  };
  Tokens tokens_;
  std::vector<Stretch> stretches_;
};

}  // namespace throng::gpt

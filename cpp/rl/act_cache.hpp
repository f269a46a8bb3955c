// The act classifier's answers, remembered by utterance, and the queue of utterances that it has yet to read.
#pragma once

#include "core/random.hpp"
#include "dialogue/speech.hpp"
#include "rl/key_table.hpp"

namespace throng {

struct ActCache {
  KeyTable table;           ///< Of hashes of the classifier's input.
  uint8_t* acts = nullptr;  ///< The act plus one; zero until the classifier has answered.

  uint32_t* queue_size = nullptr;
  int32_t* queue_tokens = nullptr;  ///< [request][kMaxTokens]
  int32_t* queue_lengths = nullptr;
  int32_t* queue_entries = nullptr;  ///< The table entry that awaits each answer, or `kNone`.
  int32_t* answers = nullptr;

  /// Gives the act and returns true, or sets `ticket` and returns false; call again once the queue is served.
  THRONG_HD bool look_up(const TaskView& task, const Utterance& text, int32_t& ticket, UserAct& act) const {
    const int32_t held = ticket;
    ticket = kNotWaiting;
    if (held >= 0) {
      act = static_cast<UserAct>(answers[held]);
      return true;
    }
    const KeyTable::Claim claim = table.claim(table.capacity > 0 ? key_of(task, text) : 0);
    if (claim.is_new) {
      ticket = enqueue(task, text, claim.entry);
      return false;
    }
    const int known = acts[claim.entry];
    if (known != 0) act = static_cast<UserAct>(known - 1);
    if (known == 0) ticket = kWaitingOnCache;
    return known != 0;
  }

  THRONG_HD void remember(int request) const {
    if (queue_entries[request] != kNone)
      acts[queue_entries[request]] = static_cast<uint8_t>(answers[request] + 1);
  }

 private:
  static THRONG_HD uint64_t key_of(const TaskView& task, const Utterance& text) {
    uint64_t hash = 1;
    for (int i = 0; i < text.length; ++i) {
      const int32_t word = task.tokens[text.tokens[i]].classifier_word;
      if (word != kNone) hash = RandomKey{hash}.at(word).bits;
    }
    return mix_bits(hash);
  }

  THRONG_HD int32_t enqueue(const TaskView& task, const Utterance& text,
                            int32_t entry) const {  // NOLINT(*-nodiscard)
    const uint32_t request = atomic_add(queue_size, 1);
    int32_t* words = queue_tokens + static_cast<size_t>(request) * kMaxTokens;
    int length = 0;
    for (int i = 0; i < text.length; ++i) {
      const int32_t word = task.tokens[text.tokens[i]].classifier_word;
      if (word != kNone) words[length++] = word;
    }
    queue_lengths[request] = length;
    queue_entries[request] = entry;
    return static_cast<int32_t>(request);
  }
};

}  // namespace throng

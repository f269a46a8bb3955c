// The act classifier's answers, remembered by utterance, and the queue of utterances that it has yet to read.
#pragma once

#include "core/random.hpp"
#include "dialogue/speech.hpp"

namespace throng {

/// What an episode holds while it waits for the classifier. Values from zero are its place in the queue.
constexpr int32_t kNotWaiting = -1;
constexpr int32_t kWaitingOnCache = -2;

/// An open-addressed table keyed by a 64-bit hash of the classifier's input. Nothing is evicted: an utterance
/// that finds no room is classified each time.
struct ActCache {
  static constexpr int kProbes = 16;

  uint64_t* keys = nullptr;
  uint8_t* acts = nullptr;  ///< The act plus one; zero until the classifier has answered.
  uint32_t capacity = 0;    ///< A power of two, or zero for no cache.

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
    const uint64_t key = capacity > 0 ? key_of(task, text) : 0;
    for (uint32_t probe = 0; probe < kProbes && probe < capacity; ++probe) {
      const uint32_t entry = (static_cast<uint32_t>(key >> 32) + probe) & (capacity - 1);
      const uint64_t owner = atomic_claim(&keys[entry], key);
      if (owner != 0 && owner != key) continue;
      if (owner == 0) enqueue(task, text, static_cast<int32_t>(entry));
      const int known = acts[entry];
      if (known != 0) act = static_cast<UserAct>(known - 1);
      if (known == 0) ticket = kWaitingOnCache;
      return known != 0;
    }
    ticket = enqueue(task, text, kNone);
    return false;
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
    return mix_bits(hash) | 1;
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

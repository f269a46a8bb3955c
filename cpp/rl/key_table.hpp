// What the caches of networks' answers share.
#pragma once

#include "dialogue/tables.hpp"

namespace throng {

/// What an episode holds while it waits for a network. Values from zero are its place in the queue.
constexpr int32_t kNotWaiting = -1;
constexpr int32_t kWaitingOnCache = -2;

/// An open-addressed table of 64-bit hashes. Nothing is evicted: a request that finds no room goes to the
/// network each time.
struct KeyTable {
  static constexpr uint32_t kProbes = 16;

  struct Claim {
    int32_t entry = kNone;
    bool is_new = false;  ///< The caller must ask for the answer. Also true where there is no room.
  };

  uint64_t* keys = nullptr;
  uint32_t capacity = 0;  ///< A power of two, or zero for no cache.

  [[nodiscard]] THRONG_HD Claim claim(uint64_t hash) const {
    const uint64_t key = hash | 1;
    for (uint32_t probe = 0; probe < kProbes && probe < capacity; ++probe) {
      const uint32_t entry = (static_cast<uint32_t>(key >> 32) + probe) & (capacity - 1);
      const uint64_t owner = atomic_claim(&keys[entry], key);
      if (owner == 0 || owner == key) return {static_cast<int32_t>(entry), owner == 0};
    }
    return {kNone, true};
  }
};

}  // namespace throng

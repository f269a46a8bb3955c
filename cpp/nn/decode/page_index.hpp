// The host's record of the key-value cache: which tokens each page holds, and who is using it.
//
// Pages form a tree, in which a path from the root spells a sequence. A request takes the longest path that
// begins its prompt, whoever computed it: that one rule shares equal prefixes and keeps a conversation's
// earlier turns. Pages that nobody holds stay in the tree until their room is needed, oldest first.
#pragma once

#include <array>
#include <list>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "nn/decode/state.hpp"

namespace throng::decode {

class PageIndex {
 public:
  struct Lease {
    std::vector<int32_t> pages;
    int cached = 0;               ///< The tokens that need no computing, once `copy` is made.
    PageCopy copy = {-1, -1, 0};  ///< Fills the start of the first page that is not shared.
  };

  explicit PageIndex(int pages);

  /// Pages for `total` tokens, or nothing if too few are free. `known` is what the holder will compute in any
  /// case, which later leases may share at once; at most `reusable` of these tokens come from the cache.
  std::optional<Lease> acquire(std::span<const int32_t> known, int reusable, int total);
  /// Call it once the lease's copy, if it has one, has been submitted.
  void finish_copy(const Lease& lease);
  /// Returns the pages, which hold `tokens`.
  void release(Lease lease, std::span<const int32_t> tokens);

  [[nodiscard]] int available() const { return static_cast<int>(unused_.size() + idle_.size()); }

 private:
  using Key = std::array<int32_t, kPageTokens>;  ///< Padded with -1.
  using Children = std::map<Key, int32_t>;

  struct Page {
    Children children;
    int32_t parent = -1;  ///< -1 outside the tree.
    Children::iterator in_parent;
    std::list<int32_t>::iterator in_idle;
    int holders = 0;
    bool computed = false;
  };

  static Key key_of(std::span<const int32_t> tokens, int page);
  [[nodiscard]] int32_t root() const { return static_cast<int32_t>(pages_.size()) - 1; }
  [[nodiscard]] PageCopy closest_child(int32_t parent, std::span<const int32_t> tokens) const;
  /// Returns the child with this key: `page`, unless there already is one.
  int32_t link(int32_t parent, const Key& key, int32_t page);
  int32_t take();
  void hold(int32_t page);
  void drop(int32_t page);

  std::vector<Page> pages_;
  std::vector<int32_t> unused_;
  std::list<int32_t> idle_;  ///< A page always comes before its parent, so the first has no children.
};

}  // namespace throng::decode

#include "nn/decode/page_index.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace throng::decode {

PageIndex::PageIndex(int pages) : pages_(pages + 1), unused_(pages) {
  std::iota(unused_.rbegin(), unused_.rend(), 0);
}

PageIndex::Key PageIndex::key_of(std::span<const int32_t> tokens, int page) {
  Key key;
  key.fill(-1);
  tokens = tokens.subspan(page * kPageTokens);
  std::copy_n(tokens.begin(), std::min(key.size(), tokens.size()), key.begin());
  return key;
}

// In sorted order, the key with the longest common start is one of the two around the place of `tokens`.
PageCopy PageIndex::closest_child(int32_t parent, std::span<const int32_t> tokens) const {
  const Children& children = pages_[parent].children;
  PageCopy best = {-1, -1, 0};
  const auto consider = [&](const Children::value_type& child) {
    const auto common = static_cast<int32_t>(std::ranges::mismatch(tokens, child.first).in1 - tokens.begin());
    if (common > best.tokens && pages_[child.second].computed) best = {child.second, -1, common};
  };
  const auto after = children.lower_bound(key_of(tokens, 0));
  if (after != children.end()) consider(*after);
  if (after != children.begin()) consider(*std::prev(after));
  return best;
}

std::optional<PageIndex::Lease> PageIndex::acquire(std::span<const int32_t> known, int reusable, int total) {
  Lease lease;
  int32_t parent = root();
  int needed = ceil_div(total, kPageTokens);
  for (int page = 0; page < reusable / kPageTokens; ++page) {
    const auto child = pages_[parent].children.find(key_of(known, page));
    if (child == pages_[parent].children.end()) break;
    parent = child->second;
    lease.pages.push_back(parent);
    if (pages_[parent].holders > 0) --needed;
  }
  if (needed > available()) return std::nullopt;
  const int shared = static_cast<int>(lease.pages.size());
  for (const int32_t page : lease.pages) hold(page);
  lease.cached = shared * kPageTokens;

  const int fresh = ceil_div(total, kPageTokens) - shared;
  const PageCopy copy = closest_child(parent, known.subspan(lease.cached, reusable - lease.cached));
  const bool copies = copy.tokens > 0 && fresh < available();
  if (copies) hold(copy.from);
  for (int i = 0; i < fresh; ++i) lease.pages.push_back(take());
  if (copies) {
    lease.copy = {copy.from, lease.pages[shared], copy.tokens};
    lease.cached += copy.tokens;
  }
  for (int page = shared; page < static_cast<int>(known.size()) / kPageTokens; ++page) {
    parent = link(parent, key_of(known, page), lease.pages[page]);
    if (parent != lease.pages[page]) break;
  }
  return lease;
}

void PageIndex::finish_copy(const Lease& lease) {
  if (lease.copy.tokens > 0) drop(lease.copy.from);
}

void PageIndex::release(Lease lease, std::span<const int32_t> tokens) {
  int32_t parent = root();
  for (int index = 0; index < ceil_div(static_cast<int>(tokens.size()), kPageTokens); ++index) {
    int32_t& page = lease.pages[index];
    pages_[page].computed = true;
    parent = pages_[page].parent >= 0 ? page : link(parent, key_of(tokens, index), page);
    if (parent == page) continue;
    hold(parent);  // Another request has computed the same tokens, and its page takes this one's place.
    drop(std::exchange(page, parent));
  }
  std::for_each(lease.pages.rbegin(), lease.pages.rend(), [&](int32_t page) { drop(page); });
}

int32_t PageIndex::link(int32_t parent, const Key& key, int32_t page) {
  const auto [child, is_new] = pages_[parent].children.try_emplace(key, page);
  if (is_new) {
    pages_[page].parent = parent;
    pages_[page].in_parent = child;
  }
  return child->second;
}

int32_t PageIndex::take() {
  int32_t page = 0;
  if (unused_.empty()) {
    page = idle_.front();
    idle_.pop_front();
    pages_[std::exchange(pages_[page].parent, -1)].children.erase(pages_[page].in_parent);
  } else {
    page = unused_.back();
    unused_.pop_back();
  }
  pages_[page].holders = 1;
  pages_[page].computed = false;
  return page;
}

void PageIndex::hold(int32_t page) {
  if (pages_[page].holders++ == 0) idle_.erase(pages_[page].in_idle);
}

void PageIndex::drop(int32_t page) {
  if (--pages_[page].holders > 0) return;
  if (pages_[page].parent < 0) {
    unused_.push_back(page);
  } else {
    pages_[page].in_idle = idle_.insert(idle_.end(), page);
  }
}

}  // namespace throng::decode

#pragma once

#include <string>
#include <unordered_map>
#include <vector>

namespace throng {

/// Strings numbered in the order they were first added.
class Vocabulary {
 public:
  static constexpr int kAbsent = -1;

  int add(const std::string& text) {
    const auto [entry, is_new] = ids_.try_emplace(text, size());
    if (is_new) texts_.push_back(text);
    return entry->second;
  }

  [[nodiscard]] int find(const std::string& text) const {
    const auto entry = ids_.find(text);
    return entry == ids_.end() ? kAbsent : entry->second;
  }

  [[nodiscard]] const std::string& operator[](int id) const { return texts_[id]; }
  [[nodiscard]] const std::vector<std::string>& texts() const { return texts_; }
  [[nodiscard]] int size() const { return static_cast<int>(texts_.size()); }

 private:
  std::unordered_map<std::string, int> ids_;
  std::vector<std::string> texts_;
};

}  // namespace throng

#include "bench/sizes.hpp"

#include <charconv>
#include <sstream>

#include "core/error.hpp"

namespace throng::bench {

Sizes::Sizes(const std::string& text) {
  std::istringstream stream(text);
  for (std::string item; std::getline(stream, item, ',');) {
    const size_t equals = item.find('=');
    const char* const end = item.data() + item.size();
    int32_t value = -1;
    const bool read =
        equals != std::string::npos && std::from_chars(item.data() + equals + 1, end, value).ptr == end;
    require(read && value >= 0, "the size \"{}\" is not NAME=N with N from 0 to {}", item, INT32_MAX);
    items_.emplace_back(item.substr(0, equals), value);
  }
}

size_t Sizes::position(const std::string& name) const {
  for (size_t i = 0; i < items_.size(); ++i) {
    if (items_[i].first == name) return i;
  }
  fail("there is no size named \"{}\" in {}", name, text());
}

Sizes Sizes::with(const std::string& changes) const {
  Sizes changed = *this;
  for (const auto& [name, value] : Sizes(changes).items_) changed.items_[position(name)].second = value;
  return changed;
}

int64_t Sizes::operator[](const std::string& name) const { return items_[position(name)].second; }

std::string Sizes::text() const {
  std::string text;
  for (const auto& [name, value] : items_)
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", name, value);
  return text;
}

}  // namespace throng::bench

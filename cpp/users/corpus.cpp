#include "users/corpus.hpp"

#include <algorithm>

namespace throng {

void InformedValues::update(const Pairs& newer) {
  std::erase_if(pairs_, [&](const auto& older) {
    return std::ranges::count(newer, older.first, &Pairs::value_type::first) > 0 &&
           std::ranges::count(newer, older) == 0;
  });
  for (const auto& pair : newer) {
    if (std::ranges::count(pairs_, pair) == 0) pairs_.push_back(pair);
  }
}

Words InformedValues::values(bool no_offer) const {
  Words values;
  for (const auto& pair : pairs_) values.push_back(pair.second);
  if (no_offer) values.emplace_back(kNoOffer);
  return values;
}

std::string heard_text(const Task& task, const SystemTurn& turn) {
  return turn.act == SystemAct::kStart ? kGreeting : lower_case(task.system_text(turn));
}

std::string text_signature(const Task& task) {
  std::string texts =
      join(task.tokens.texts()) + join({task.system_wording.begin(), task.system_wording.end()}, "\n");
  for (const Words& row : task.database.rows) texts += join(row);
  return sha256(texts);
}

}  // namespace throng

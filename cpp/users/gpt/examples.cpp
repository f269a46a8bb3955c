#include "users/gpt/examples.hpp"

#include <algorithm>

namespace throng::gpt {

std::vector<Script> scripts_of(const Schema& schema, Form form, const CorpusDialogue& dialogue) {
  std::vector<Script> scripts;
  const CorpusTurn nothing;
  const CorpusTurn* previous = &nothing;
  GoalState goal;
  for (const CorpusTurn& turn : dialogue.turns) {
    if (scripts.empty() || !form.whole_history) scripts.push_back({{span_part(previous->span)}});
    goal.advance(form, dialogue.goal, std::ranges::count(turn.span.informed, kNoOffer) > 0);
    Script& script = scripts.back();
    script.push_back({sentence_part(previous->said)});
    script.push_back({system_part(turn.system)});
    script.push_back({.text = span_part(turn.span), .written = true});
    script.push_back({goal_part(schema, dialogue.goal, goal)});
    if (form.acts) script.push_back({.text = acts_part(schema, turn.acts), .written = !turn.acts.empty()});
    script.push_back({.text = sentence_part(turn.sentence), .written = true, .aside = true});
    previous = &turn;
  }
  return scripts;
}

Example::Example(const Script& script, WordEncoder& encoder, int positions) {
  int depth = 0;
  for (const Part& part : script) {
    const int64_t start = size();
    encoder.append(part.text, tokens_);
    const auto count = static_cast<int>(size() - start);
    if (depth + count > positions) {
      tokens_.resize(start);
      break;
    }
    stretches_.push_back({count, part.written, part.aside});
    if (!part.aside) depth += count;
  }
}

void Example::add_to(PackedBatch& batch, float given_weight) const {
  std::span<const int32_t> rest = tokens_;
  int parent = -1;
  for (const Stretch& stretch : stretches_) {
    const std::vector<float> weights(stretch.size, stretch.written ? 1 : given_weight);
    const int last = batch.add(rest.first(stretch.size), weights, parent);
    rest = rest.subspan(stretch.size);
    if (!stretch.aside) parent = last;
  }
}

}  // namespace throng::gpt

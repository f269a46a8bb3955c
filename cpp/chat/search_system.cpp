// A search-and-book policy. Typed text takes the path of a simulated user's: extraction, classifier, tracker.
#include <algorithm>
#include <numeric>

#include "chat/system.hpp"
#include "dialogue/examples.hpp"
#include "rl/evaluation.hpp"
#include "rl/policy_classifier.hpp"

namespace throng::chat {
namespace {

std::array<float, kActions> logits_of(const std::vector<float>& weights, const State& state) {
  const auto row = [&](int index) { return &weights[policy_size(index)]; };
  std::array<float, kPolicyColumns> hidden{};
  for (const Feature feature : std::span(state.features, state.size)) {
    for (int column = 0; column < kPolicyColumns; ++column)
      hidden[column] += static_cast<float>(feature.count()) * row(feature.row())[column];
  }
  for (float& unit : hidden) unit = std::tanh(unit);
  std::array<float, kActions> logits{};
  for (int action = 0; action < kActions; ++action)
    logits[action] =
        std::inner_product(hidden.begin(), hidden.end(), row(action), row(kOutputBiasRow)[action]);
  return logits;
}

class SearchSystem final : public System {
 public:
  SearchSystem(Backend& backend, const SystemChoice& choice, const Path& data)
      : backend_(backend),
        loaded_(Task::load(choice.task, data)),
        task_(loaded_),
        policy_(TestedPolicy::named(choice.policy, loaded_)),
        weights_(classifier_for(backend, loaded_, choice.policy, choice.classifier)),
        classifier_(backend, act_classifier_shape(loaded_), weights_, kMaxTokens) {}

  void start(RandomKey key) override {
    if (task_.tokens.size() > loaded_.tokens.size()) task_ = loaded_;
    key_ = key;
    tracker_ = {};
    turns_ = 0;
  }

  Turn answer(const std::string& said) override {
    require(turns_ < most_turns(), "a dialogue has at most {} turns", most_turns());
    Utterance text = tokens_of(said);
    const TaskView view = host_view(task_.tables);
    const Mentions mentions = Extractor(view, text).run();
    tracker_.hear(classify(text), mentions, text.request_cues);
    const RandomKey key = key_.at(turns_++);
    tracker_.act(view, choose(view, text, key), policy_.chooser == Chooser::kRule, key);

    SlotSet known = 0;
    for (int slot = 0; slot < kValueSlots; ++slot)
      known |= tracker_.latest()[slot] != kNoValue ? bit(slot) : 0;
    Words heard = filled(mentions.slots, mentions.values);
    heard.insert(heard.begin(), kUserActNames[index_of(tracker_.heard())]);
    const SystemTurn& turn = tracker_.turn();
    return {.said = said,
            .answer = task_.system_text(turn),
            .heard = join(heard, ", "),
            .state = join(filled(known, tracker_.latest()), ", "),
            .acts = kSystemActNames[index_of(turn.act)],
            .farewell = turn.act == SystemAct::kGoodbye};
  }

  [[nodiscard]] int most_turns() const override { return kMaxTurns; }
  [[nodiscard]] std::string instructions() const override {
    Words slots;
    for (const Slot* slot : loaded_.schema.value_slots(kSearchSlots)) slots.push_back(slot->spoken);
    return "Say what you are looking for, in your own words. The system can search by " + join(slots, ", ") +
           ".";
  }
  [[nodiscard]] std::string signature() const override {
    return loaded_.fingerprint() + weights_.metadata_at("throng.checksum");
  }

 private:
  Utterance tokens_of(const std::string& said) {
    SplitSentence split = task_.split_sentence(said, 0);
    if (split.words.empty()) throw Unreadable("That line has no words.");
    if (split.words.size() > kMaxTokens)
      throw Unreadable(fmt::format("That is too long: a turn has at most {} words and marks.", kMaxTokens));
    const int known = task_.tokens.size();
    Utterance text{};
    text.request_cues = split.phrase.request_cues;
    for (std::string& word : split.words) {
      // Only extraction may say that a value stood here.
      const auto stands_for_value = [&](const Slot& slot) {
        return word == slot.mark || word == slot.placeholder;
      };
      if (std::ranges::any_of(task_.schema.slots(), stands_for_value)) std::erase(word, '_');
      text.tokens[text.length++] = task_.add_token(word);
    }
    if (task_.tokens.size() > known) link_tokens(task_);
    return text;
  }

  UserAct classify(const Utterance& text) {
    std::vector<int32_t> words;
    for (const int32_t token : std::span(text.tokens, text.length)) {
      const int32_t word = task_.tables.tokens[token].classifier_word;
      if (word != kNone) words.push_back(word);
    }
    const Buffer<int32_t> length(backend_, std::vector{static_cast<int32_t>(words.size())});
    words.resize(kMaxTokens);
    const Buffer<int32_t> input(backend_, words);
    const Buffer<int32_t> label(backend_, 1);
    classifier_.classify({input.data(), length.data(), kMaxTokens, 1}, label.data());
    return static_cast<UserAct>(label.download().front());
  }

  [[nodiscard]] Action choose(const TaskView& view, const Utterance& text, RandomKey key) const {
    // A simulated user's goodbye gets no reply, so no trained policy has learnt one.
    if (tracker_.heard() == UserAct::kGoodbye) return Action::kGoodbye;
    if (policy_.chooser == Chooser::kRule) return tracker_.rule_action(view);
    const uint32_t allowed = tracker_.allowed(view);
    if (policy_.chooser == Chooser::kRandom)
      return static_cast<Action>(nth_bit(allowed, key.at(Draw::kAction).below(count_bits(allowed))));
    State state;
    build_state(view, tracker_, text, state);
    return static_cast<Action>(best_action(logits_of(policy_.weights, state).data(), allowed));
  }

  [[nodiscard]] Words filled(SlotSet slots, const ValueId* values) const {
    Words pairs;
    for (const Slot* slot : task_.schema.value_slots(slots))
      pairs.push_back(slot->name + " = " + task_.values[values[slot->index]]);
    return pairs;
  }

  Backend& backend_;
  Task loaded_;
  Task task_;  ///< With the new words of this dialogue.
  TestedPolicy policy_;
  TensorFile weights_;
  Classifier classifier_;
  RandomKey key_{};
  Tracker tracker_;
  int turns_ = 0;
};

}  // namespace

std::unique_ptr<System> open_search_system(Backend& backend, const SystemChoice& choice, const Path& data) {
  return std::make_unique<SearchSystem>(backend, choice, data);
}

}  // namespace throng::chat

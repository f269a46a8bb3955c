// A multi-domain policy, trained or scripted. It hears typed acts, and its own are worded by the templates.
#include "chat/system.hpp"
#include "chat/typed_acts.hpp"
#include "multidomain/names.hpp"
#include "multidomain/network.hpp"
#include "multidomain/phrasebook.hpp"
#include "multidomain/scripts.hpp"

namespace throng::chat {
namespace {

namespace md = multidomain;

class ActSystem final : public System {
 public:
  ActSystem(Backend& backend, const SystemChoice& choice, const Path& data)
      : backend_(backend),
        script_(md::script_named(choice.policy)),
        network_(script_ ? std::nullopt : std::optional(md::Network::load(backend, choice.policy))),
        world_(md::World::load(data)),
        reader_(world_),
        book_(world_, data, md::word_tokenizer(words_)) {}

  void start(RandomKey key) override {
    // The person takes the place of the simulated user, which never speaks or leaves.
    dialogue_.key = key;
    dialogue_.user.start(key);
    dialogue_.belief.start(world_.tables());
    last_ = {};
    topic_ = md::kGeneral;
    opened_ = 0;
  }

  Turn answer(const std::string& said) override {
    const md::Tables& tables = world_.tables();
    dialogue_.said = reader_.read(said, topic_);
    ++dialogue_.user.utterances;
    const bool leaves = dialogue_.said[0].domain() == md::kGeneral;
    md::SystemUtterance reply;
    if (leaves) {
      reply.add(md::Tuple::of(md::kGeneral, md::Intent::kBye));
    } else {
      topic_ = dialogue_.said[0].domain();
      open_topic();
      dialogue_.belief.hear_user(tables, dialogue_.said);
      decide(reply);
      dialogue_.belief.hear_system(tables, reply);
    }
    const RandomKey key = dialogue_.turn_key(md::Purpose::kSystemWords);
    const bool searched = !leaves && topic_ < md::kSearchedDomains;
    return {.said = said,
            .answer = md::sentences_of(words_, book_.word(md::Speaker::kSystem, reply, key)),
            .heard = world_.describe(dialogue_.said),
            .state = state(),
            .database = searched
                            ? fmt::format("{} {}", md::domain_name(topic_), dialogue_.belief.matches[topic_])
                            : "",
            .acts = world_.describe(reply),
            .farewell = leaves};
  }

  [[nodiscard]] int most_turns() const override { return md::kMaxExchanges; }
  [[nodiscard]] std::string instructions() const override { return kActExamples; }
  [[nodiscard]] std::string signature() const override { return world_.hash(); }

 private:
  /// A simulated user's first inform in a domain has a tuple with no slot, which transcripts do not show and
  /// policies see.
  void open_topic() {
    md::UserUtterance& said = dialogue_.said;
    if (has_bit(opened_, topic_) || said[0].intent() != md::Intent::kInform) return;
    opened_ |= bit(topic_);
    const bool sayable = has_bit(world_.tables().schemas[topic_].sayable, md::kNoSlot);
    if (sayable && said[0].slot != md::kNoSlot && said.size < std::ssize(said.items))
      said.add(md::Tuple::of(topic_, md::Intent::kInform));
  }

  void decide(md::SystemUtterance& reply) {
    const md::Tables& tables = world_.tables();
    if (script_) return md::ScriptedTurn(tables, dialogue_, reply).answer(*script_);
    const md::Encoding encoding = network_->shape().encoding;
    std::vector<float> features(md::kPaddedFeatures);
    md::observe(tables, dialogue_, last_, encoding).for_each([&](int feature) { features[feature] = 1; });
    std::vector<float> logits;
    Tape(backend_, network_->dtype()).run(Mode::kEvaluate, [&](Tape& step) {
      const Var inputs = step.make(1, md::kPaddedFeatures);
      step.submit([&](NnOps&) { upload_floats(backend_, inputs.value(), features); });
      const Var outputs = network_->logits(step, inputs.value());
      step.submit([&](NnOps&) { logits = download_floats(backend_, outputs.value()); });
    });
    last_ = {};
    for (int action = 0; action < md::kActions; ++action) {
      if (logits[action] > 0) last_.set(action);
    }
    md::utter(tables, dialogue_, last_, encoding, reply);
  }

  [[nodiscard]] std::string state() const {
    Words parts;
    for (int index = 0; index < md::kRealDomains; ++index) {
      const auto domain = static_cast<md::Domain>(index);
      Words pairs;
      for (int slot = 0; slot < md::kSlots; ++slot) {
        const md::Value value = dialogue_.belief.get(domain, static_cast<md::Slot>(slot));
        if (value != md::kEmpty)
          pairs.push_back(md::slot_name(static_cast<md::Slot>(slot)) + " = " + world_.text(value));
      }
      if (!pairs.empty()) parts.push_back(md::domain_name(domain) + ": " + join(pairs, ", "));
    }
    return join(parts, "; ");
  }

  Backend& backend_;
  std::optional<md::Script> script_;
  std::optional<md::Network> network_;
  md::World world_;
  ActReader reader_;
  Vocabulary words_;
  md::Phrasebook book_;
  md::Dialogue dialogue_{};
  md::Actions last_{};
  md::Domain topic_ = md::kGeneral;
  uint32_t opened_ = 0;  ///< A bit for each domain that has had an inform.
};

}  // namespace

std::unique_ptr<System> open_act_system(Backend& backend, const SystemChoice& choice, const Path& data) {
  return std::make_unique<ActSystem>(backend, choice, data);
}

}  // namespace throng::chat

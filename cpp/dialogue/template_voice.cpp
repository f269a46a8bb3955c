// A user whose sentences are built from a frame for the act and a phrase for each slot.
#include <array>

#include "data/problems.hpp"
#include "dialogue/wording.hpp"

namespace throng {
namespace {

struct Template {
  std::string origin;
  Words frames;
  Words bare;
  std::string separator;
  std::string last_separator;
  Fields phrases;
};

Words read_sentences(const Settings& settings, const std::string& key) {
  Words sentences = settings.texts(key);
  if (sentences.empty()) settings.reject(key, "needs at least one sentence");
  return sentences;
}

Template read_template(const Schema& schema, UserAct act, const Settings& settings) {
  Template result;
  const auto slots = schema.slots_of(act, schema.slot_sets(act).back());
  if (slots.empty()) {
    const bool needed = is_one_of(act, UserAct::kAnythingElse, UserAct::kGoodbye);
    result.bare = needed ? read_sentences(settings, "say") : Words{""};
    for (const std::string& sentence : result.bare) fill_fields(sentence, {}, settings, "say");
    return result;
  }
  result.bare = {""};
  result.frames = read_sentences(settings, "say");
  for (const std::string& frame : result.frames) fill_only_field(frame, "slots", "", settings, "say");
  result.last_separator = settings.text("and", " and ");
  result.separator = settings.text("comma", result.last_separator);
  const Settings phrases = settings.section("slots");
  for (const Slot* slot : slots) {
    result.phrases[slot->name] =
        slot->takes_value() ? fill_only_field(phrases.text(slot->name, "{value}"), "value", slot->placeholder,
                                              phrases, slot->name)
                            : fill_fields(phrases.text(slot->name, slot->spoken), {}, phrases, slot->name);
  }
  return result;
}

class TemplateVoice final : public Voice {
 public:
  explicit TemplateVoice(const Schema& schema) : schema_(schema) {}

  /// Whether every part was sound.
  bool read(const Settings& settings, Problems& problems) {
    const std::string file = settings.origin().string();
    const auto read_section = [&](Template& into, UserAct act, const char* key) {
      return problems.attempt_section(settings, key, [&](const Settings& section) {
        into = read_template(schema_, act, section);
        into.origin = fmt::format("{}, [{}]", file, key);
      });
    };
    bool sound = read_section(opening_, UserAct::kInformType, "opening");
    indifference_origin_ = file + ", indifference";
    sound &= problems.attempt([&] {
      indifference_ = read_sentences(settings, "indifference");
      for (const std::string& clause : indifference_)
        fill_fields(clause, {{"slot", ""}}, settings, "indifference");
    });
    for (int act = 0; act < kUserActs; ++act)
      sound &= read_section(by_act_[act], static_cast<UserAct>(act), kUserActNames[act]);
    return sound;
  }

  std::string listen(SystemAct act, const std::string& /*text*/) override {
    at_opening_ = act == SystemAct::kStart;
    return at_opening_ ? "opening" : "later";
  }

  [[nodiscard]] std::vector<WeightedSentence> replies(UserTurn turn) const override {
    const Template& chosen =
        at_opening_ && turn.act == UserAct::kInformType ? opening_ : by_act_[index_of(turn.act)];
    Words phrases;
    for (const Slot* slot : schema_.slots_of(turn.act, turn.slots))
      phrases.push_back(chosen.phrases.at(slot->name));
    const Fields fields = {{"slots", spoken_list(phrases, chosen.separator, chosen.last_separator)}};
    return fill_each(phrases.empty() ? chosen.bare : chosen.frames, fields, chosen.origin);
  }

  [[nodiscard]] std::vector<WeightedSentence> indifference(const Slot& slot) const override {
    return fill_each(indifference_, {{"slot", slot.spoken}}, indifference_origin_);
  }

 private:
  static std::vector<WeightedSentence> fill_each(const Words& patterns, const Fields& fields,
                                                 const std::string& origin) {
    std::vector<WeightedSentence> sentences;
    for (const std::string& pattern : patterns)
      sentences.push_back({lower_case(fill_fields(pattern, fields)), 1, origin});
    return sentences;
  }

  const Schema& schema_;
  Template opening_;
  Words indifference_;
  std::string indifference_origin_;
  std::array<Template, kUserActs> by_act_;
  bool at_opening_ = true;
};

}  // namespace

std::unique_ptr<Voice> make_template_voice(const Task& task, const Settings& settings, Problems& problems) {
  auto voice = std::make_unique<TemplateVoice>(task.schema);
  return voice->read(settings, problems) ? std::move(voice) : nullptr;
}

}  // namespace throng

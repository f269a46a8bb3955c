// The stages that tune on whole dialogues, and those that record dialogues with the simulator.
#include <nlohmann/json.hpp>

#include "data/lines.hpp"
#include "experiments/rlhf/planner.hpp"
#include "experiments/rlhf/prompts.hpp"
#include "experiments/text_course.hpp"
#include "nn/gpt2_settings.hpp"

namespace throng::rlhf {
namespace {

constexpr const char* kDialogues = "dialogues.jsonl";

/// As in UBAR, every token is learnt, and a long dialogue keeps its end.
void add_sequences(const std::vector<Conversation>& conversations, size_t positions,
                   TuningSequences& sequences) {
  for (const Conversation& conversation : conversations) {
    const TokenSpan kept =
        TokenSpan(conversation.tokens).last(std::min(conversation.tokens.size(), positions));
    if (kept.size() < 2) continue;
    sequences.tokens.emplace_back(kept.begin(), kept.end());
    sequences.weights.emplace_back(kept.size(), 1.0F).front() = 0;
  }
}

}  // namespace

Json Planner::tune(const Gpt2Weights& start, const Recorded& conversations, const Timetable& timetable,
                   RunFolder& folder, const std::string& name) const {
  TuningSequences sequences;
  add_sequences(conversations.train, start.config.positions, sequences);
  const int64_t train_count = sequences.size();
  add_sequences(conversations.validation, start.config.positions, sequences);
  require(train_count > 0 && sequences.size() > train_count, "{} has no dialogue to train or to validate on",
          name);
  TextCourse course(workshop_.backend, workshop_.dtype, start, sequences, train_count, timetable, 1,
                    key(Purpose::kTuning));
  Json results = follow(course, timetable, workshop_.format.tokenizer(), folder, name);
  results.update({{"dialogues", train_count}, {"tokens", course.tokens()}});
  return results;
}

const Stage& Planner::corpus_model(const std::string& name, const ubar::Dialogues& dialogues,
                                   const Training& training) {
  const std::string settings = fmt::format("{}\n{} dialogues to validate on\ndropout {}", training.text,
                                           workshop_.dev.size(), config_.dropout.value_or(-1));
  return plan_.add(name, settings, {}, [this, name, &dialogues, &training](RunFolder& folder) {
    Gpt2Weights start = workshop_.base_weights(key(Purpose::kWeights).bits);
    if (config_.dropout) set_dropout(start.config, *config_.dropout);
    const ubar::Format& format = workshop_.format;
    return tune(start, {ubar::encode(format, dialogues), ubar::encode(format, workshop_.dev)},
                training.timetable, folder, name);
  });
}

const Stage& Planner::fold_model(int fold) {
  return corpus_model(fmt::format("m{}", fold), folds_[fold], config_.tuning);
}

const Stage& Planner::full_model() { return corpus_model("m_full", workshop_.train, config_.full_tuning); }

ubar::Meeting Planner::meeting() const {
  ubar::Meeting meeting = config_.online;
  meeting.goal_order = key(Purpose::kGoals);
  meeting.series = key(Purpose::kDialogues);
  meeting.first = config_.validation_dialogues;
  return meeting;
}

// The dialogues for validation come first, so that no round of a crowd reaches their goals.
const Stage& Planner::dialogues(const Stage& model) {
  const std::string settings = fmt::format("{}\nsimulator {} of {}", config_.online_text,
                                           multidomain::kVersion, workshop_.world.hash());
  return plan_.add("dialogues_" + model.name, settings, {&model}, [this, &model](RunFolder& folder) {
    ubar::Meeting all = meeting();
    all.dialogues += static_cast<int>(std::exchange(all.first, 0));
    std::string lines;
    size_t turns = 0;
    int successes = 0;
    for (const ubar::Met& met : workshop_.online().play(workshop_.generator_of(model), all)) {
      Json line = {{"text", workshop_.format.text(met.conversation.tokens)}};
      line.update(Json(met.conversation));
      lines += line.dump() + "\n";
      turns += met.conversation.replies.size();
      successes += met.verdict.success ? 1 : 0;
    }
    write_atomically(folder.path() / kDialogues, lines);
    return Json{
        {"dialogues", all.dialogues}, {"turns", turns}, {"success", 100.0 * successes / all.dialogues}};
  });
}

Planner::Recorded Planner::read_dialogues(const Stage& stage) const {
  Recorded recorded;
  for (const auto& [text, origin] : read_lines(stage.folder / kDialogues)) {
    const bool trains = std::ssize(recorded.validation) == config_.validation_dialogues;
    (trains ? recorded.train : recorded.validation).push_back(parse_json(text, origin).get<Conversation>());
  }
  return recorded;
}

const Stage& Planner::online_model(const std::string& name, const Stage& start) {
  const Stage& played = dialogues(start);
  const Training& training = config_.online_tuning;
  return plan_.add(name, training.text, {&start, &played}, [&, this, name](RunFolder& folder) {
    return tune(Gpt2Weights::load(start.model()), read_dialogues(played), training.timetable, folder, name);
  });
}

}  // namespace throng::rlhf

// The stages that make preferences, and those that learn from them.
#include <map>
#include <nlohmann/json.hpp>

#include "experiments/rlhf/pair_course.hpp"
#include "experiments/rlhf/planner.hpp"

namespace throng::rlhf {
namespace {

constexpr const char* kReplies = "replies.json";
constexpr const char* kPreferences = "preferences.jsonl";
constexpr const char* kFeedbackNames[] = {"", "human", "dist", "file"};
constexpr const char* kNoiseNames[] = {"", "_noise", "_gumbel"};

/// The text of each turn's reply, by dialogue id.
using ReplyTexts = std::map<std::string, std::vector<std::string>>;

ReplyTexts read_replies(const Stage& stage) { return read_json(stage.folder / kReplies).get<ReplyTexts>(); }

/// Both replies follow the corpus's history. Without `chosen`, the better one is the corpus's too.
void add_preferences(const ubar::Format& format, const ubar::Dialogues& dialogues, const ReplyTexts* chosen,
                     const ReplyTexts& rejected, std::vector<Preference>& preferences) {
  const std::vector<Conversation> conversations = ubar::encode(format, dialogues);
  for (size_t index = 0; index < dialogues.size(); ++index) {
    const std::string& id = dialogues[index]->id;
    const Conversation& gold = conversations[index];
    for (size_t turn = 0; turn < gold.replies.size(); ++turn) {
      preferences.push_back({format.text(gold.prompt(turn, INT32_MAX)),
                             chosen != nullptr ? chosen->at(id).at(turn) : format.text(gold.reply(turn)),
                             rejected.at(id).at(turn), id, fmt::format("{}, turn {}", id, turn + 1)});
    }
  }
}

}  // namespace

ubar::Dialogues Planner::compared(int fold) const {
  ubar::Dialogues dialogues = folds_[fold];
  const auto most = static_cast<size_t>(config_.preference_dialogues);
  if (most == 0 || most >= dialogues.size()) return dialogues;
  for (size_t i = 0; i < most; ++i)
    dialogues[i] = folds_[fold][permuted_index(key(Purpose::kDeal), i, dialogues.size())];
  dialogues.resize(most);
  return dialogues;
}

/// M_0 answers in the other three folds, and each other model in its own.
const Stage& Planner::replies(int model) {
  const Stage& tuned = fold_model(model);
  const std::string settings = fmt::format("{} dialogues of a fold", config_.preference_dialogues);
  return plan_.add("replies_" + tuned.name, settings, {&tuned}, [this, &tuned, model](RunFolder& folder) {
    const ubar::Format& format = workshop_.format;
    ReplyTexts texts;
    int64_t turns = 0;
    for (int fold = 1; fold < kFolds; ++fold) {
      if (model != 0 && model != fold) continue;
      const ubar::Dialogues dialogues = compared(fold);
      const auto said =
          ubar::reply_to_each(workshop_.generator_of(tuned), format, ubar::encode(format, dialogues));
      for (size_t index = 0; index < dialogues.size(); ++index) {
        for (const Tokens& reply : said[index]) texts[dialogues[index]->id].push_back(format.text(reply));
        turns += std::ssize(said[index]);
      }
    }
    write_atomically(folder.path() / kReplies, Json(texts).dump());
    return Json{{"dialogues", texts.size()}, {"turns", turns}};
  });
}

Json Planner::keep_preferences(std::vector<Preference> all, RunFolder& folder) const {
  const auto equal = std::erase_if(all, [](const Preference& pair) { return pair.chosen == pair.rejected; });
  const ubar::Format& format = workshop_.format;
  const EncodedPreferences encoded =
      encode_preferences(all, format.tokenizer(), format.window(), format.positions());
  write_preferences(folder.path() / kPreferences, all);
  return {{"pairs", encoded.pairs}, {"equal", equal + encoded.equal}, {"dialogues", encoded.groups.size()}};
}

const Stage& Planner::preferences(Feedback feedback) {
  const std::string name = fmt::format("preferences_{}", kFeedbackNames[static_cast<int>(feedback)]);
  if (const Stage* known = plan_.find(name)) return *known;
  if (feedback == Feedback::kFile) {
    // It is read now, so that a bad file is refused before anything is trained.
    const std::vector<Preference> given = read_preferences(config_.preference_file);
    const ubar::Format& format = workshop_.format;
    ubar::check_preferences(format, given);
    const size_t groups =
        encode_preferences(given, format.tokenizer(), format.window(), format.positions()).groups.size();
    require(groups >= 2, "{} has unequal replies in {} dialogues, and a development set needs 2",
            config_.preference_file.string(), groups);
    return plan_.add(name, sha256(read_bytes(config_.preference_file)), {},
                     [this, given](RunFolder& folder) { return keep_preferences(given, folder); });
  }
  std::vector<const Stage*> inputs;
  for (int model = 0; model < (feedback == Feedback::kHuman ? 1 : kFolds); ++model)
    inputs.push_back(&replies(model));
  return plan_.add(name, "", inputs, [this, inputs](RunFolder& folder) {
    const ReplyTexts rejected = read_replies(*inputs[0]);
    std::vector<Preference> all;
    for (int fold = 1; fold < kFolds; ++fold) {
      const ReplyTexts own = inputs.size() > 1 ? read_replies(*inputs[fold]) : ReplyTexts();
      add_preferences(workshop_.format, compared(fold), inputs.size() > 1 ? &own : nullptr, rejected, all);
    }
    return keep_preferences(std::move(all), folder);
  });
}

const Stage& Planner::pair_model(const std::string& name, Feedback feedback, const PairSettings& settings,
                                 const Training& training) {
  const Stage* start = &fold_model(0);
  const Stage* pairs = &preferences(feedback);
  const std::string text = fmt::format("{}\ndevelopment share {}\nnoise scale {}", training.text,
                                       config_.development_share, settings.noise_scale);
  return plan_.add(name, text, {start, pairs}, [=, this, &training](RunFolder& folder) {
    const ubar::Format& format = workshop_.format;
    const EncodedPreferences encoded =
        encode_preferences(read_preferences(pairs->folder / kPreferences), format.tokenizer(),
                           format.window(), format.positions());
    Gpt2Weights weights = Gpt2Weights::load(start->model());
    if (settings.objective == PairObjective::kReward) add_scalar_head(weights, key(Purpose::kHead).bits);
    PairCourse course(workshop_.backend, workshop_.dtype, weights, encoded.groups, config_.development_share,
                      settings, training.timetable, key(Purpose::kPairs));
    Json results = follow(course, training.timetable, format.tokenizer(), folder, name);
    results["validation_pairs"] = course.development_pairs();
    return results;
  });
}

const Stage& Planner::reward_model(Feedback feedback, Noise noise) {
  const float scales[] = {0, config_.gaussian_deviation, config_.gumbel_scale};
  const std::string name = fmt::format("reward_{}{}", kFeedbackNames[static_cast<int>(feedback)],
                                       kNoiseNames[static_cast<int>(noise)]);
  return pair_model(name, feedback, {.noise = noise, .noise_scale = scales[static_cast<int>(noise)]},
                    config_.reward);
}

}  // namespace throng::rlhf

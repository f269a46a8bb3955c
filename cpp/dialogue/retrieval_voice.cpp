// A user who repeats what people said after a system turn like the one just heard.
#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "data/csv.hpp"
#include "data/problems.hpp"
#include "dialogue/labelled.hpp"
#include "dialogue/wording.hpp"
#include "text/tfidf.hpp"

namespace throng {
namespace {

struct Pool {
  Words sentences;
  Words contexts;
  Words signatures;
  Words origins;

  void add(const std::string& sentence, const std::string& context, const std::string& signature,
           const std::string& origin) {
    sentences.push_back(sentence);
    contexts.push_back(context);
    signatures.push_back(signature);
    origins.push_back(origin);
  }
};

Pool pool_in_file(const Schema& schema, const Path& file, Problems& problems) {
  const CsvTable table = CsvTable::read(file, {"utt", "context", "act_param"}, problems);
  const size_t sentence = table.column("utt");
  const size_t context = table.column("context");
  const size_t signature = table.column("act_param");
  require(!table.rows.empty(), "{} has no sentences", table.origin);
  std::set<std::string> possible;
  for (int index = 0; index < kUserActs; ++index) {
    const auto act = static_cast<UserAct>(index);
    for (const SlotSet slots : schema.slot_sets(act))
      possible.insert(join(signature_of(schema, {act, slots}), "-"));
  }
  Pool pool;
  for (size_t row = 0; row < table.rows.size(); ++row) {
    const Words& cells = table.rows[row];
    pool.add(cells[sentence], cells[context], cells[signature], table.where(row));
    if (possible.contains(cells[signature])) continue;
    problems.warn(
        "{}: the sentence is never said, because \"{:.120}\" is not an act followed by slots of that act, "
        "in lower case and alphabetical order",
        table.where(row), cells[signature]);
  }
  return pool;
}

/// The turns that an agenda user could have said: those with no slot but their act's, and at least one.
Pool pool_in_dialogues(const Task& task, Problems& problems) {
  Pool pool;
  // With no rows, which is an error already, no value could be found.
  if (task.database.rows.empty()) return pool;
  for (const LabelledDialogue& dialogue : read_dialogues(task, problems)) {
    for (const LabelledTurn& turn : dialogue) {
      const bool asks = turn.act == UserAct::kAskInfo;
      const SlotSet allowed = task.schema.slot_sets(turn.act).back();
      const SlotSet slots = asks ? turn.requests : turn.values;
      if (allowed != 0 && slots == 0) {
        problems.warn("{}: no user says this {}, because the system finds no {} in it", turn.origin,
                      kUserActNames[index_of(turn.act)], asks ? "request slot's cue" : "value");
      } else if ((turn.values & ~(asks ? 0 : allowed)) != 0) {
        problems.warn("{}: no user says this {}, because it has a value of another act: \"{}\"", turn.origin,
                      kUserActNames[index_of(turn.act)], turn.sentence);
      } else {
        pool.add(turn.sentence, &turn == dialogue.data() ? task.system_text({}) : turn.system,
                 join(signature_of(task.schema, {turn.act, slots}), "-"), turn.origin);
      }
    }
  }
  return pool;
}

class RetrievalVoice final : public Voice {
 public:
  RetrievalVoice(const Schema& schema, Pool pool, int best, std::unique_ptr<Voice> fallback)
      : schema_(schema),
        pool_(std::move(pool)),
        contexts_(pool_.contexts),
        best_(best),
        fallback_(std::move(fallback)) {
    for (size_t row = 0; row < pool_.signatures.size(); ++row)
      rows_with_[pool_.signatures[row]].push_back(row);
  }

  std::string listen(SystemAct act, const std::string& text) override {
    const TfIdf::Vector query = contexts_.vector_of(text);
    std::string context = fallback_->listen(act, text);
    for (const auto& [word, weight] : query) context += fmt::format(" {}:{}", word, weight);
    cosines_ = contexts_.similarities(query);
    return context;
  }

  /// The best rows by cosine, earlier ones first among equals, weighted by the softmax of their cosines.
  [[nodiscard]] std::vector<WeightedSentence> replies(UserTurn turn) const override {
    const auto found = rows_with_.find(join(signature_of(schema_, turn), "-"));
    if (found == rows_with_.end()) return fallback_->replies(turn);
    std::vector<size_t> rows(std::min(best_, found->second.size()));
    std::partial_sort_copy(
        found->second.begin(), found->second.end(), rows.begin(), rows.end(),
        [&](size_t a, size_t b) { return cosines_[a] != cosines_[b] ? cosines_[a] > cosines_[b] : a < b; });
    std::vector<WeightedSentence> options;
    options.reserve(rows.size());
    for (const size_t row : rows)
      options.push_back({pool_.sentences[row], std::exp(cosines_[row]), pool_.origins[row]});
    return options;
  }

 private:
  const Schema& schema_;
  Pool pool_;
  TfIdf contexts_;
  size_t best_;
  std::unique_ptr<Voice> fallback_;
  std::unordered_map<std::string, std::vector<size_t>> rows_with_;
  std::vector<double> cosines_;
};

}  // namespace

std::unique_ptr<Voice> make_retrieval_voice(const Task& task, const Settings& settings, Problems& problems) {
  Pool pool;
  int best = 0;
  std::unique_ptr<Voice> fallback;
  bool sound = problems.attempt([&] {
    pool = settings.has("pool") || task.dialogues.empty()
               ? pool_in_file(task.schema, task.paths.resolve(settings.text("pool")), problems)
               : pool_in_dialogues(task, problems);
  });
  sound &= problems.attempt([&] { best = settings.small_integer("best", 10, {1, 1000}); });
  problems.attempt([&] {
    const Path file = task.user_file(settings.text("fallback"));
    if (!exists(file)) settings.reject("fallback", "must name a user, and there is no " + file.string());
    const Settings templates = Settings::load(file);
    if (templates.text("wording", "templates") != "templates")
      settings.reject("fallback", "must name a user with templates");
    fallback = make_template_voice(task, templates, problems);
  });
  if (!sound || fallback == nullptr) return nullptr;
  return std::make_unique<RetrievalVoice>(task.schema, std::move(pool), best, std::move(fallback));
}

}  // namespace throng

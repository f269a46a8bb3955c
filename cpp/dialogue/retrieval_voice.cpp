// A user who repeats what people said after a system turn like the one just heard.
#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/error.hpp"
#include "data/csv.hpp"
#include "dialogue/wording.hpp"
#include "text/tfidf.hpp"

namespace throng {
namespace {

Words column_of(const CsvTable& table, const std::string& name) {
  const size_t column = table.column(name);
  Words cells;
  for (const Words& row : table.rows) cells.push_back(row[column]);
  return cells;
}

class RetrievalVoice final : public Voice {
 public:
  RetrievalVoice(const Schema& schema, const CsvTable& pool, int best, std::unique_ptr<Voice> fallback)
      : schema_(schema),
        sentences_(column_of(pool, "utt")),
        contexts_(column_of(pool, "context")),
        best_(best),
        fallback_(std::move(fallback)) {
    const Words signatures = column_of(pool, "act_param");
    for (size_t row = 0; row < signatures.size(); ++row) rows_with_[signatures[row]].push_back(row);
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
    for (const size_t row : rows) options.push_back({sentences_[row], std::exp(cosines_[row])});
    return options;
  }

 private:
  const Schema& schema_;
  Words sentences_;
  TfIdf contexts_;
  size_t best_;
  std::unique_ptr<Voice> fallback_;
  std::unordered_map<std::string, std::vector<size_t>> rows_with_;
  std::vector<double> cosines_;
};

}  // namespace

std::unique_ptr<Voice> make_retrieval_voice(const Schema& schema, const Settings& settings,
                                            const TaskPaths& paths) {
  const CsvTable pool = CsvTable::read(paths.resolve(settings.text("pool")));
  require(!pool.rows.empty(), "{} has no sentences", pool.origin);
  const int best = settings.small_integer("best", 10, {1, 1000});
  const Settings fallback = Settings::load(paths.task / "users" / (settings.text("fallback") + ".toml"));
  if (fallback.text("wording", "templates") != "templates")
    settings.reject("fallback", "must name a user with templates");
  return std::make_unique<RetrievalVoice>(schema, pool, best, make_template_voice(schema, fallback, paths));
}

}  // namespace throng

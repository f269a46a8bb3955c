// A user whose sentence for each act and set of slots is written by a sequence-to-sequence model. Decoding is
// greedy and hears nothing of the system, so the model is run once, for all signatures together.
#include <fmt/format.h>

#include <algorithm>

#include "core/progress.hpp"
#include "data/csv.hpp"
#include "data/model_cache.hpp"
#include "data/problems.hpp"
#include "dialogue/wording.hpp"
#include "nn/gru_ops.hpp"
#include "nn/seq2seq.hpp"

namespace throng {
namespace {

constexpr const char* kKind = "wording model";
constexpr int kFormat = 1;

struct Corpus {
  Vocabulary source_words;
  Vocabulary target_words;
  std::vector<SentencePair> pairs;
};

Corpus read_corpus(const Path& file) {
  Problems problems;
  const CsvTable table = CsvTable::read(file, {"source", "target"}, problems);
  const size_t source = table.column("source");
  const size_t target = table.column("target");
  require(!table.rows.empty(), "{} has no sentences", table.origin);
  Corpus corpus;
  corpus.target_words.add("");  // The boundary.
  const auto encode = [&](const std::string& text, Vocabulary& vocabulary) {
    TokenIds ids;
    for (const std::string& word : split_at_spaces(lower_case(text))) ids.push_back(vocabulary.add(word));
    require(!ids.empty() && ids.size() <= Seq2SeqShape::kLongestSentence,
            "{}: a source or target has 1 to {} words, not {}", table.where(corpus.pairs.size()),
            Seq2SeqShape::kLongestSentence, ids.size());
    return ids;
  };
  for (const Words& row : table.rows)
    corpus.pairs.push_back(
        {encode(row[source], corpus.source_words), encode(row[target], corpus.target_words)});
  return corpus;
}

Seq2SeqTraining read_training(const Settings& settings) {
  Seq2SeqTraining training;
  const auto read = [&](const char* key, float& value, Settings::Range<double> range) {
    value = static_cast<float>(settings.number(key, value, range));
  };
  training.epochs = settings.small_integer("epochs", training.epochs, {1, 10000});
  training.batch = settings.small_integer("batch", training.batch, {1, 4096});
  read("learning_rate", training.learning_rate, {1e-9, 1});
  read("max_gradient_norm", training.max_gradient_norm, {0, 1e9});
  read("dropout", training.dropout, {0, 0.99});
  read("teacher_forcing", training.teacher_forcing, {0, 1});
  training.seed = settings.integer("seed", 0, {0, INT64_MAX});
  return training;
}

std::string recipe_of(const Corpus& corpus, const Seq2SeqShape& shape, const Seq2SeqTraining& training) {
  std::string recipe = fmt::format(
      "{} {} {} {} {} {} {} {} {}\n{}\n{}", kFormat, shape.hidden, training.epochs, training.batch,
      training.learning_rate, training.max_gradient_norm, training.dropout, training.teacher_forcing,
      training.seed, join(corpus.source_words.texts()), join(corpus.target_words.texts()));
  for (const SentencePair& pair : corpus.pairs)
    recipe += fmt::format("\n{},{}", fmt::join(pair.source, " "), fmt::join(pair.target, " "));
  return recipe;
}

TensorFile trained_model(Backend& backend, const std::string& user, const Corpus& corpus,
                         const Seq2SeqShape& shape, const Seq2SeqTraining& training) {
  const auto train_and_save = [&](const Path& path) {
    Progress progress(fmt::format("training the wording of {} (once)", user), "sentences",
                      training.epochs * std::ssize(corpus.pairs));
    const auto report = [&](int64_t pairs, double loss) {
      if (loss > 0) progress.set_note(fmt::format("loss {:.2f}", loss));
      progress.update(pairs);
    };
    train_seq2seq(backend, shape, training, corpus.pairs, report).save(path, kKind, kFormat);
  };
  return cached_model("wording", recipe_of(corpus, shape, training), train_and_save,
                      [](const Path& path) { return TensorFile::load(path, kKind, kFormat); });
}

/// For each slot's name, what is appended to a sentence that lacks its placeholder.
Fields read_missing(const Schema& schema, const Settings& settings) {
  Fields phrases;
  for (const Slot& slot : schema.slots()) {
    if (!slot.takes_value()) continue;
    const std::string pattern = settings.text(slot.name, "{value} " + slot.name);
    phrases[slot.name] = lower_case(fill_only_field(pattern, "value", slot.placeholder, settings, slot.name));
  }
  return phrases;
}

std::vector<UserTurn> every_user_turn(const Schema& schema) {
  std::vector<UserTurn> turns;
  for (int index = 0; index < kUserActs; ++index) {
    const auto act = static_cast<UserAct>(index);
    for (const SlotSet slots : schema.slot_sets(act)) turns.push_back({act, slots});
  }
  return turns;
}

/// Such as "inform type value_area value_food".
TokenIds source_of(const Schema& schema, UserTurn turn, const Vocabulary& words) {
  Words signature = signature_of(schema, turn);
  std::ranges::replace(signature.front(), '_', ' ');
  TokenIds ids;
  for (const std::string& word : split_at_spaces(lower_case(join(signature))))
    ids.push_back(words.find(word));
  return ids;
}

class GenerationVoice final : public Voice {
 public:
  GenerationVoice(const Schema& schema, Fields missing) : schema_(schema), missing_(std::move(missing)) {}

  void add(UserTurn turn, Words words) {
    const Words said = counted_words(join(words));
    for (const Slot* slot : schema_.slots_of(turn.act, turn.slots)) {
      if (slot->takes_value() && std::ranges::count(said, slot->placeholder) == 0)
        words.push_back(missing_.at(slot->name));
    }
    sentences_[{turn.act, turn.slots}] = join(words);
  }

  std::string listen(SystemAct /*act*/, const std::string& /*text*/) override { return ""; }

  [[nodiscard]] std::vector<WeightedSentence> replies(UserTurn turn) const override {
    return {{sentences_.at({turn.act, turn.slots})}};
  }

 private:
  const Schema& schema_;
  Fields missing_;
  std::map<std::pair<UserAct, SlotSet>, std::string> sentences_;
};

}  // namespace

std::unique_ptr<Voice> make_generation_voice(const Schema& schema, const Settings& settings,
                                             const TaskPaths& paths, Backend& backend) {
  const Corpus corpus = read_corpus(paths.resolve(settings.text("pairs")));
  Seq2SeqShape shape{corpus.source_words.size(), corpus.target_words.size()};
  shape.hidden = settings.small_integer("hidden", shape.hidden, {1, kMaxGruHidden});
  const int max_tokens = settings.small_integer("max_tokens", 10, {1, kMaxTokens});
  const Seq2SeqTraining training = read_training(settings.section("training"));
  auto voice = std::make_unique<GenerationVoice>(schema, read_missing(schema, settings.section("missing")));
  settings.reject_unknown_keys();  // Before a long training.

  const TensorFile weights =
      trained_model(backend, settings.origin().stem().string(), corpus, shape, training);
  const std::vector<UserTurn> turns = every_user_turn(schema);
  std::vector<TokenIds> sources;
  sources.reserve(turns.size());
  for (const UserTurn turn : turns) sources.push_back(source_of(schema, turn, corpus.source_words));
  const std::vector<TokenIds> sentences = decode_seq2seq(backend, shape, weights, sources, max_tokens);
  for (size_t i = 0; i < turns.size(); ++i) {
    Words words;
    for (const int32_t id : sentences[i]) words.push_back(corpus.target_words[id]);
    voice->add(turns[i], std::move(words));
  }
  return voice;
}

}  // namespace throng

#include "nn/seq2seq.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "nn/decoder_layers.hpp"
#include "nn/gru.hpp"
#include "nn/gru_ops.hpp"
#include "nn/layers.hpp"
#include "nn/parameters.hpp"

namespace throng {
namespace {

static_assert(Seq2SeqShape::kLongestSentence < Steps::kMost);

enum class Draw : uint8_t { kWeights, kOrder, kDropout, kForcing };

std::vector<ParameterSpec> specs_of(const Seq2SeqShape& shape) {
  require(
      shape.source_words > 0 && shape.target_words > 0 && shape.hidden > 0 && shape.hidden <= kMaxGruHidden,
      "a sequence-to-sequence model needs words on both sides and 1 to {} units, and has {}, {} and {}",
      kMaxGruHidden, shape.source_words, shape.target_words, shape.hidden);
  const Initializer start = Initializer::uniform(0.08F);
  const int64_t narrow = shape.hidden;
  const int64_t wide = kGruDirections * narrow;
  std::vector<ParameterSpec> specs = {{"encoder.embedding", {shape.source_words, narrow}, start},
                                      {"decoder.embedding", {shape.target_words, wide}, start}};
  const auto affine = [&](const std::string& name, int64_t outputs, int64_t inputs) {
    specs.push_back({name + ".weight", {outputs, inputs}, start});
    specs.push_back({name + ".bias", {outputs}, start});
  };
  affine("encoder.input", kGruGates * wide, narrow);
  affine("encoder.recurrent", kGruGates * wide, narrow);
  affine("decoder.input", kGruGates * wide, wide);
  affine("decoder.recurrent", kGruGates * wide, wide);
  affine("attention", wide, 2 * wide);
  affine("output", shape.target_words, wide);
  return specs;
}

void check_sentence(const TokenIds& sentence, int least, int words, const char* what) {
  require(sentence.size() <= Seq2SeqShape::kLongestSentence, "a {} has {} words; the limit is {}", what,
          sentence.size(), Seq2SeqShape::kLongestSentence);
  for (const int32_t id : sentence)
    require(id >= least && id < words, "a {} has the word {}, outside {} to {}", what, id, least, words - 1);
}

/// The weights, and room for one batch.
class Network {
 public:
  Network(Backend& backend, const Seq2SeqShape& shape, size_t batch)
      : parameters_(backend, DType::kF32, specs_of(shape)),
        source_tokens_(backend, batch * Steps::kMost),
        offsets_(backend, batch + 1),
        inputs_(backend, batch * Steps::kMost),
        choices_(backend, batch * Steps::kMost) {}

  Parameters& parameters() { return parameters_; }
  /// The decoder's input at each row.
  Buffer<int32_t>& inputs() { return inputs_; }
  /// What `run_freely` chose at each row.
  [[nodiscard]] const Buffer<int32_t>& choices() const { return choices_; }

  void set_sources(std::span<const TokenIds> sources) {
    TokenIds tokens;
    std::vector<int32_t> offsets = {0};
    sources_ = {offsets_.data(), 0};
    for (const TokenIds& source : sources) {
      tokens.insert(tokens.end(), source.begin(), source.end());
      offsets.push_back(static_cast<int32_t>(tokens.size()));
      sources_.longest = std::max(sources_.longest, static_cast<int>(source.size()));
    }
    source_tokens_.upload(tokens);
    offsets_.upload(offsets);
    sentences_ = static_cast<int>(sources.size());
    tokens_ = offsets.back();
  }

  /// The logits of every row, given `inputs`.
  Var run_forced(Tape& tape, const Steps& steps, float dropout_rate) {
    const GruOutput source = encode(tape);
    const Var states = advance(tape, inputs_.data(), steps, source.finals);
    return logits(tape, dropout(tape, states, dropout_rate), steps, source.states);
  }

  /// Starts from the first step's `inputs`, and overwrites each later one with the choice before it.
  void run_freely(Tape& tape, const Steps& steps) {
    const GruOutput source = encode(tape);
    Var state = source.finals;
    for (int step = 0; step < steps.count; ++step) {
      const Steps now = single_step(steps.sentences(step));
      int32_t* const chosen = choices_.data() + steps.starts[step];
      state = advance(tape, inputs_.data() + steps.starts[step], now, state);
      choose_greedily(tape, logits(tape, state, now, source.states), chosen);
      if (step + 1 == steps.count) break;
      tape.submit([&](NnOps&) {
        tape.backend().copy(inputs_.data() + steps.starts[step + 1], chosen,
                            steps.sentences(step + 1) * sizeof(int32_t));
      });
    }
  }

 private:
  Var affine(Tape& tape, const std::string& name, const Var& x) {
    return linear(tape, x, parameters_[name + ".weight"], parameters_[name + ".bias"]);
  }

  GruOutput encode(Tape& tape) {
    const Var words = embedding(tape, parameters_["encoder.embedding"], source_tokens_.data(), tokens_);
    return bidirectional_gru(tape, affine(tape, "encoder.input", words),
                             parameters_["encoder.recurrent.weight"], parameters_["encoder.recurrent.bias"],
                             {offsets_.data(), sentences_});
  }

  Var advance(Tape& tape, const int32_t* inputs, const Steps& steps, const Var& state) {
    const Var words = embedding(tape, parameters_["decoder.embedding"], inputs, steps.rows());
    return gru(tape, affine(tape, "decoder.input", words), state, parameters_["decoder.recurrent.weight"],
               parameters_["decoder.recurrent.bias"], steps);
  }

  Var logits(Tape& tape, const Var& states, const Steps& steps, const Var& source) {
    const Var seen = attend(tape, dot_scores(tape, states, steps, source, sources_), steps, source, sources_);
    const Var joined = affine(tape, "attention", concatenate_columns(tape, {seen, states}));
    return affine(tape, "output", activation(tape, Activation::kTanh, joined));
  }

  Parameters parameters_;
  Buffer<int32_t> source_tokens_;
  Buffer<int32_t> offsets_;
  Buffer<int32_t> inputs_;
  Buffer<int32_t> choices_;
  Sources sources_;
  int sentences_ = 0;
  int64_t tokens_ = 0;
};

class Trainer {
 public:
  Trainer(Backend& backend, const Seq2SeqShape& shape, const Seq2SeqTraining& training,
          std::span<const SentencePair> pairs)
      : training_(training),
        pairs_(pairs),
        batch_(std::min<size_t>(training.batch, pairs.size())),
        key_(RandomKey::from_seed(training.seed)),
        network_(backend, shape, batch_),
        adam_(network_.parameters(), {.max_gradient_norm = training.max_gradient_norm},
              training.learning_rate),
        tape_(backend, DType::kF32),
        targets_(backend, batch_ * Steps::kMost),
        ones_(backend, std::vector(batch_ * Steps::kMost, 1.0F)),
        loss_(backend, 1) {
    network_.parameters().initialize(key_.at(Draw::kWeights));
    SentencePair longest;
    for (const SentencePair& pair : pairs) {
      longest.source.resize(std::max(longest.source.size(), pair.source.size()));
      longest.target.resize(std::max(longest.target.size(), pair.target.size()));
      tokens_ += std::ssize(pair.target) + 1;
    }
    const Steps steps = upload(std::vector<const SentencePair*>(batch_, &longest));
    tape_.plan(Mode::kTrain, [&](Tape& tape) { add_loss(tape, steps); });
  }

  TensorFile run(const Seq2SeqReport& report) {
    double loss = 0;
    for (int epoch = 0; epoch < training_.epochs; ++epoch) {
      loss_.zero();
      for (size_t first = 0; first < pairs_.size(); first += batch_) {
        const size_t end = std::min(first + batch_, pairs_.size());
        learn(epoch, first, end);
        if (end == pairs_.size()) {
          std::ignore = adam_.checked_state();
          loss = double{loss_.download()[0]} / static_cast<double>(tokens_);
        }
        if (report) report(static_cast<int64_t>(epoch * pairs_.size() + end), loss);
      }
    }
    return network_.parameters().weights();
  }

 private:
  void learn(int epoch, size_t first, size_t end) {
    std::vector<const SentencePair*> batch;
    for (size_t rank = first; rank < end; ++rank)
      batch.push_back(&pairs_[permuted_index(key_.at(Draw::kOrder).at(epoch), rank, pairs_.size())]);
    const Steps steps = upload(std::move(batch));
    // No gradient passes through a greedy choice, so the choices are made first and then fed as the true
    // words would be. The backward pass thus has a few large products instead of many small ones.
    if (key_.at(Draw::kForcing).at(epoch).at(first).uniform() >= training_.teacher_forcing)
      tape_.run(Mode::kEvaluate, [&](Tape& tape) { network_.run_freely(tape, steps); });
    tape_.set_key(key_.at(Draw::kDropout).at(epoch).at(first));
    tape_.run(Mode::kTrain, [&](Tape& tape) { add_loss(tape, steps); });
    adam_.step();
  }

  Steps upload(std::vector<const SentencePair*> batch) {
    std::ranges::stable_sort(batch, std::greater{},
                             [](const SentencePair* pair) { return pair->target.size(); });
    std::vector<TokenIds> sources;
    std::vector<int> lengths;
    for (const SentencePair* pair : batch) {
      sources.push_back(pair->source);
      lengths.push_back(static_cast<int>(pair->target.size()) + 1);
    }
    const Steps steps = steps_of(lengths);
    TokenIds inputs(steps.rows(), Seq2SeqShape::kBoundary);
    TokenIds targets = inputs;
    for (int sentence = 0; sentence < std::ssize(batch); ++sentence) {
      for (int step = 0; step + 1 < lengths[sentence]; ++step)
        inputs[steps.row(step + 1, sentence)] = targets[steps.row(step, sentence)] =
            batch[sentence]->target[step];
    }
    network_.set_sources(sources);
    network_.inputs().upload(inputs);
    targets_.upload(targets);
    return steps;
  }

  void add_loss(Tape& tape, const Steps& steps) {
    cross_entropy(tape, network_.run_forced(tape, steps, training_.dropout),
                  {targets_.data(), ones_.data(), loss_.data()});
  }

  Seq2SeqTraining training_;
  std::span<const SentencePair> pairs_;
  size_t batch_;
  RandomKey key_;
  Network network_;
  Adam adam_;
  Tape tape_;
  Buffer<int32_t> targets_;
  Buffer<float> ones_;
  Buffer<float> loss_;
  int64_t tokens_ = 0;  ///< In all the targets, with their ends.
};

}  // namespace

TensorFile train_seq2seq(Backend& backend, const Seq2SeqShape& shape, const Seq2SeqTraining& training,
                         std::span<const SentencePair> pairs, const Seq2SeqReport& report) {
  require(!pairs.empty() && training.epochs > 0 && training.batch > 0 && training.learning_rate > 0,
          "the pairs ({}), epochs ({}), batch ({}) and learning rate ({}) of a training must be positive",
          pairs.size(), training.epochs, training.batch, training.learning_rate);
  for (const SentencePair& pair : pairs) {
    check_sentence(pair.source, -1, shape.source_words, "source");
    check_sentence(pair.target, Seq2SeqShape::kBoundary + 1, shape.target_words, "target");
  }
  const Phase phase(backend, "train seq2seq");
  return Trainer(backend, shape, training, pairs).run(report);
}

std::vector<TokenIds> decode_seq2seq(Backend& backend, const Seq2SeqShape& shape, const TensorFile& weights,
                                     std::span<const TokenIds> sources, int max_tokens) {
  for (const TokenIds& source : sources) check_sentence(source, -1, shape.source_words, "source");
  const Steps steps = steps_of(std::vector(sources.size(), max_tokens));
  Network network(backend, shape, sources.size());
  network.parameters().load(weights);
  network.set_sources(sources);
  network.inputs().upload(TokenIds(sources.size(), Seq2SeqShape::kBoundary));
  Tape(backend, DType::kF32).run(Mode::kEvaluate, [&](Tape& tape) { network.run_freely(tape, steps); });
  const TokenIds choices = network.choices().download(0, steps.rows());
  std::vector<TokenIds> sentences(sources.size());
  for (int sentence = 0; sentence < std::ssize(sources); ++sentence) {
    for (int step = 0; step < steps.count; ++step) {
      const int32_t word = choices[steps.row(step, sentence)];
      if (word == Seq2SeqShape::kBoundary) break;
      sentences[sentence].push_back(word);
    }
  }
  return sentences;
}

}  // namespace throng

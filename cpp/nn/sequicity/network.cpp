#include "nn/sequicity/network.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "nn/gru_ops.hpp"

namespace throng::sequicity {
namespace {

using Numbers = std::vector<int32_t>;

class SpecList {
 public:
  explicit SpecList(const NetworkShape& shape) : shape_(shape), hidden_(shape.hidden) {}

  /// PyTorch's starting values: a GRU's depend on its units, and any other layer's on its inputs.
  void add(const std::string& name, Shape shape, int64_t fan_in) {
    specs.push_back(
        {name, std::move(shape), Initializer::uniform(1 / std::sqrt(static_cast<float>(fan_in)))});
  }
  void affine(const std::string& name, int64_t outputs, int64_t inputs, int64_t fan_in = 0) {
    add(name + ".weight", {outputs, inputs}, fan_in > 0 ? fan_in : inputs);
    add(name + ".bias", {outputs}, fan_in > 0 ? fan_in : inputs);
  }
  void embedding(const std::string& name) {
    specs.push_back({name + ".embedding", {shape_.words, shape_.embedding}, Initializer::normal(0.5F)});
  }
  void gru(const std::string& name, int64_t inputs, int64_t sources) {
    affine(name + ".input", kGruGates * hidden_, inputs, hidden_);
    add(name + ".recurrent.weight", {hidden_, (kGruGates + sources) * hidden_}, hidden_);
    add(name + ".recurrent.bias", {(kGruGates + sources) * hidden_}, hidden_);
  }
  void decoder(const std::string& name, int64_t sources) {
    embedding(name);
    gru(name, shape_.embedding, sources);
    add(name + ".context", {sources * hidden_, kGruGates * hidden_}, hidden_);
    specs.push_back({name + ".vectors",
                     {sources, hidden_},
                     Initializer::normal(1 / std::sqrt(static_cast<float>(hidden_)))});
    for (int i = 0; i < sources; ++i) add(fmt::format("{}.key{}", name, i), {hidden_, hidden_}, 2 * hidden_);
    for (int i = 0; i < 2; ++i) affine(fmt::format("{}.copy{}", name, i), hidden_, hidden_);
    affine(name + ".output", shape_.words, (1 + sources) * hidden_);
  }

  std::vector<ParameterSpec> specs;

 private:
  NetworkShape shape_;
  int64_t hidden_;
};

/// Sentences end to end, with a label for each word.
struct Packed {
  Numbers offsets = {0};
  Numbers words;
  Numbers labels;

  /// The labels count up from `first_label`.
  void add(std::span<const int16_t> sentence, size_t first_label) {
    for (const int16_t word : sentence) {
      words.push_back(word);
      labels.push_back(static_cast<int32_t>(first_label++));
    }
    offsets.push_back(static_cast<int32_t>(words.size()));
  }
  /// Each word is the label of the one before it.
  void add_targets(const LongList& sentence) {
    int32_t previous = kStart;
    for (const int16_t word : sentence) {
      words.push_back(previous);
      labels.push_back(previous = word);
    }
    offsets.push_back(static_cast<int32_t>(words.size()));
  }
};

void check(const Example& example, const NetworkShape& shape) {
  const bool writes = shape.head == Head::kSentence;
  require(example.input.count > 0 && example.goal.count > 0 && example.span.count > 0 &&
              (!writes || example.sentence.count > 0),
          "an example needs an input, a goal, a span and, for the sentence head, a sentence");
  require(example.act < shape.acts, "an example has the act {}, of {}", example.act, shape.acts);
  using List = std::span<const int16_t>;
  for (const List list : {List(example.before), List(example.input), List(example.goal), List(example.span),
                          List(example.sentence)}) {
    for (const int16_t word : list)
      require(word >= 0 && word < shape.words, "an example has the word {}, of {}", word, shape.words);
  }
}

template <class T>
void upload_growing(Backend& backend, Buffer<T>& buffer, const std::vector<T>& values) {
  if (values.size() > buffer.size()) buffer = Buffer<T>(backend, values.size());
  buffer.upload(values);
}

}  // namespace

std::vector<ParameterSpec> parameter_specs(const NetworkShape& shape) {
  require(
      shape.words > kReservedWords && shape.words <= kMostWords && shape.hidden > 0 &&
          shape.hidden <= kMostUnits && shape.embedding > 0 && shape.acts > 0 && shape.acts <= kMostWords,
      "a Sequicity network has {} to {} words, 1 to {} units, an embedding and acts; not {}, {}, {} and {}",
      kReservedWords + 1, kMostWords, kMostUnits, shape.words, shape.hidden, shape.embedding, shape.acts);
  const int64_t hidden = shape.hidden;
  SpecList list(shape);
  list.embedding("encoder");
  list.affine("encoder.input", kGruDirections * kGruGates * hidden, shape.embedding, hidden);
  list.affine("encoder.recurrent", kGruDirections * kGruGates * hidden, hidden);
  list.decoder("span", 1);
  if (shape.head == Head::kSentence) {
    list.decoder("sentence", 3);
    return list.specs;
  }
  for (const char* reader : {"act.input", "act.span", "act.goal"}) list.gru(reader, hidden, 0);
  list.affine("act.hidden", hidden, 3 * hidden);
  list.affine("act.output", shape.acts, hidden);
  return list.specs;
}

Network::Network(Backend& backend, const NetworkShape& shape)
    : backend_(backend), shape_(shape), parameters_(backend, DType::kF32, parameter_specs(shape)) {}

void Network::set_batch(std::span<const Example> batch) {
  Packed all;
  Packed before;
  Packed input;
  Packed heard;
  Packed goal;
  Packed span;
  Packed sentence;
  Numbers acts;
  Numbers input_sentences;
  Numbers goal_sentences;
  for (const Example& example : batch) {
    check(example, shape_);
    const auto encode = [&](Packed& part, std::span<const int16_t> words) {
      part.add(words, all.words.size());
      all.add(words, 0);
      return static_cast<int32_t>(all.offsets.size()) - 2;
    };
    std::vector<int16_t> both(example.before.begin(), example.before.end());
    both.insert(both.end(), example.input.begin(), example.input.end());
    heard.add(both, all.words.size());
    encode(before, example.before);
    input_sentences.push_back(encode(input, example.input));
    goal_sentences.push_back(encode(goal, example.goal));
    span.add_targets(example.span);
    sentence.add_targets(example.sentence);
    acts.push_back(example.act);
  }

  Numbers numbers;
  const auto put = [&](const Numbers& more) {
    numbers.insert(numbers.end(), more.begin(), more.end());
    return numbers.size() - more.size();
  };
  const auto place = [&](const Packed& packed) {
    Part part{.rows = packed.offsets.back()};
    part.offsets = put(packed.offsets);
    for (size_t i = 1; i < packed.offsets.size(); ++i) {
      numbers.push_back(packed.offsets[i] - 1);  // For `last_rows`.
      part.longest = std::max(part.longest, packed.offsets[i] - packed.offsets[i - 1]);
    }
    part.words = put(packed.words);
    part.labels = put(packed.labels);
    return part;
  };
  examples_ = static_cast<int>(batch.size());
  all_ = place(all);
  before_ = place(before);
  input_ = place(input);
  heard_ = place(heard);
  goal_ = place(goal);
  span_ = place(span);
  sentence_ = place(sentence);
  acts_ = put(acts);
  input_sentences_ = put(input_sentences);
  goal_sentences_ = put(goal_sentences);
  upload_growing(backend_, numbers_, numbers);

  const bool writes = shape_.head == Head::kSentence;
  const auto choices =
      writes ? sentence_.rows : std::ranges::count_if(acts, [](int act) { return act >= 0; });
  std::vector weights(span_.rows, 1.0F / static_cast<float>(span_.rows));
  weights.insert(weights.end(), writes ? sentence_.rows : examples_,
                 1.0F / static_cast<float>(std::max<int64_t>(choices, 1)));
  upload_growing(backend_, row_weights_, weights);
}

std::array<Var, 2> Network::add_loss(Tape& tape, float* total) {
  const Encoded encoded = encode(tape);
  const Rows input{&input_, encoded.input};
  const Rows goal{&goal_, encoded.goal};
  const auto [states, span_losses] =
      decode(tape, "span", span_, encoded.input_final, {{&heard_, encoded.heard}},
             {Rows{&before_, encoded.before}, input}, {at(span_.labels), row_weights_.data(), total});
  const Rows span{&span_, states};
  const Var span_final = last_rows(tape, span);
  const float* const weights = row_weights_.data() + span_.rows;
  if (shape_.head == Head::kSentence) {
    return {span_losses, decode(tape, "sentence", sentence_, span_final, {input, span, goal}, {goal, span},
                                {at(sentence_.labels), weights, total})[1]};
  }
  const Var finals = concatenate_columns(
      tape, {read(tape, "act.input", input, encoded.input_final), read(tape, "act.span", span, span_final),
             read(tape, "act.goal", goal, encoded.goal_final)});
  const Var hidden = activation(tape, Activation::kTanh, affine(tape, "act.hidden", finals));
  return {span_losses, cross_entropy(tape, affine(tape, "act.output", hidden), {at(acts_), weights, total})};
}

Var Network::affine(Tape& tape, const std::string& name, const Var& x) {
  return linear(tape, x, parameters_[name + ".weight"], parameters_[name + ".bias"]);
}

Network::Encoded Network::encode(Tape& tape) {
  const int hidden = shape_.hidden;
  const Var words = embedding(tape, parameters_["encoder.embedding"], at(all_.words), all_.rows);
  const GruOutput both =
      bidirectional_gru(tape, affine(tape, "encoder.input", words), parameters_["encoder.recurrent.weight"],
                        parameters_["encoder.recurrent.bias"], {at(all_.offsets), 3 * examples_});
  const Var states = add(tape, slice_columns(tape, both.states, 0, hidden),
                         slice_columns(tape, both.states, hidden, hidden));
  const Var finals = slice_columns(tape, both.finals, 0, hidden);
  const auto rows_of = [&](const Part& part) { return embedding(tape, states, at(part.labels), part.rows); };
  return {rows_of(before_),
          rows_of(input_),
          rows_of(heard_),
          rows_of(goal_),
          embedding(tape, finals, at(input_sentences_), examples_),
          embedding(tape, finals, at(goal_sentences_), examples_)};
}

std::array<Var, 2> Network::decode(Tape& tape, const std::string& name, const Part& part, const Var& initial,
                                   const std::vector<Rows>& attended, const std::array<Rows, 2>& copied,
                                   const Targets& targets) {
  std::vector<AttendedSource> looks;
  for (const auto& [source, values] : attended) {
    const Var keys = linear(tape, values, parameters_[fmt::format("{}.key{}", name, looks.size())]);
    looks.push_back({sources(*source), keys, values});
  }
  std::array<CopiedSource, 2> copies;
  for (size_t i = 0; i < copies.size(); ++i) {
    const auto& [source, values] = copied[i];
    const Var keys = affine(tape, fmt::format("{}.copy{}", name, i), values);
    copies[i] = {sources(*source), activation(tape, Activation::kTanh, keys), at(source->words)};
  }
  const Var words = embedding(tape, parameters_[name + ".embedding"], at(part.words), part.rows);
  const Var outputs =
      attentive_gru(tape, affine(tape, name + ".input", words), initial,
                    {parameters_[name + ".recurrent.weight"], parameters_[name + ".recurrent.bias"],
                     parameters_[name + ".context"], parameters_[name + ".vectors"]},
                    looks, sentences(part));
  const Var states = slice_columns(tape, outputs, 0, shape_.hidden);
  const Var logits = affine(tape, name + ".output", outputs);
  return {states, copy_loss(tape, logits, states, copies, sentences(part), targets)};
}

Var Network::read(Tape& tape, const std::string& name, const Rows& rows, const Var& initial) {
  const Var states =
      attentive_gru(tape, affine(tape, name + ".input", rows.second), initial,
                    {parameters_[name + ".recurrent.weight"], parameters_[name + ".recurrent.bias"]}, {},
                    sentences(*rows.first));
  return last_rows(tape, {rows.first, states});
}

Var Network::last_rows(Tape& tape, const Rows& rows) {
  return embedding(tape, rows.second, at(rows.first->offsets) + examples_ + 1, examples_);
}

}  // namespace throng::sequicity

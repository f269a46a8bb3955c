// The GRU layer's case, and the classifier's inference beside cuDNN and PyTorch.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "bench/cases.hpp"
#include "bench/handover.hpp"
#include "nn/classifier_weights.hpp"
#include "nn/gru.hpp"
#include "nn/layers.hpp"

#ifdef THRONG_HAS_CUDNN
#include "cuda/gru_cudnn.hpp"
#endif

namespace throng::bench {
namespace {

/// How many utterances of the restaurant corpus have 1, 2, ... 32 tokens. Their mean is 11.
constexpr std::array kLengthCounts = {19,  71,  90,  322, 545, 240, 336, 422, 404, 395, 377,
                                      360, 358, 345, 267, 248, 196, 173, 108, 89,  74,  75,
                                      60,  44,  32,  22,  16,  15,  12,  11,  10,  6};
constexpr int kLongest = kLengthCounts.size();
/// Relative errors of logits. fp16 keeps 11 bits, and cuDNN may round its sums to them too.
constexpr double kHalfTolerance = 5e-3;
constexpr double kCudnnTolerance = 3e-2;

/// Lengths are the corpus's quantiles, shuffled, so even a small batch is typical.
std::vector<LabelledSentence> typical_sentences(int count, int vocabulary) {
  std::array<double, kLongest> cumulative{};
  std::partial_sum(kLengthCounts.begin(), kLengthCounts.end(), cumulative.begin());
  const RandomKey key = RandomKey::from_seed(count);
  std::vector<LabelledSentence> sentences(count);
  for (int i = 0; i < count; ++i) {
    const double rank = (permuted_index(key, i, count) + 0.5) / count * cumulative.back();
    const int64_t length = std::ranges::upper_bound(cumulative, rank) - cumulative.begin() + 1;
    for (int position = 0; position < length; ++position) {
      sentences[i].tokens.push_back(key.at(i).at(position).below(vocabulary));
    }
  }
  return sentences;
}

/// Sentences on a device, with room for their answers.
struct Job {
  Job(Backend& backend, std::span<const LabelledSentence> sentences, int classes)
      : rows(backend, sentences),
        labels(backend, sentences.size()),
        logits(backend, sentences.size() * classes) {}

  void submit(Classifier& classifier) const {
    classifier.classify(rows.batch(), labels.data(), logits.data());
  }

  std::vector<float> answer(Classifier& classifier) const {
    submit(classifier);
    return logits.download();
  }

  SentenceBuffer rows;
  Buffer<int32_t> labels;
  Buffer<float> logits;
};

#ifdef THRONG_HAS_CUDNN
std::vector<float> apply_head(const Affine& head, std::span<const float> finals) {
  const size_t width = head.weight.size() / head.bias.size();
  std::vector<float> logits;
  for (auto row = finals.begin(); row != finals.end(); row += width) {
    for (size_t label = 0; label < head.bias.size(); ++label) {
      logits.push_back(std::inner_product(row, row + width, &head.weight[label * width], head.bias[label]));
    }
  }
  return logits;
}

/// The fastest mode that cuDNN accepts, called directly or replayed as a graph. Every mode's answer is
/// checked.
Baseline cudnn_baseline(const Context& context, const ClassifierWeights& weights,
                        std::span<const LabelledSentence> sentences, std::span<const float> logits) {
  // The persistent algorithms are for small batches, and the dynamic one compiles a kernel for each.
  constexpr size_t kMostPersistent = 256;
  std::vector<Baseline> timed;
  std::string obstacle;
  for (const cuda::CudnnGruMode& mode : cuda::CudnnGruMode::all()) {
    if (mode.algorithm != cuda::CudnnGruMode::Algorithm::kStandard && sentences.size() > kMostPersistent)
      continue;
    double error = 0;
    try {
      cuda::CudnnGru gru(context.backend, weights, sentences, mode);
      gru.run();
      error = relative_error(apply_head(weights.head, gru.finals()), logits);
      timed.push_back({"cuDNN (" + mode.name() + ")", time_calls(context, [&] { gru.run(); })});
      const Graph graph = context.backend.record([&] { gru.run(); });
      timed.push_back({"cuDNN (" + mode.name() + ", graph)", time_calls(context, graph)});
    } catch (const Error& refusal) {
      if (obstacle.empty()) obstacle = refusal.what();
    }
    require(error <= kCudnnTolerance, "cuDNN ({}) gives logits {:.2g} off Throng's", mode.name(), error);
  }
  if (timed.empty()) return {"cuDNN", {}, obstacle};
  return std::ranges::min(timed, {}, [](const Baseline& baseline) { return baseline.timing.seconds; });
}
#else
Baseline cudnn_baseline(const Context&, const ClassifierWeights&, std::span<const LabelledSentence>,
                        std::span<const float>) {
  return {"cuDNN", {}, "this build has no cuDNN"};
}
#endif

/// The script checks its own logits against these.
std::vector<Baseline> torch_baselines(const Context& context, TensorFile file,
                                      std::span<const LabelledSentence> sentences,
                                      std::span<const float> logits) {
  const int64_t count = std::ssize(sentences);
  std::vector<int32_t> tokens(count * kLongest, -1);
  for (int64_t i = 0; i < count; ++i) std::ranges::copy(sentences[i].tokens, &tokens[i * kLongest]);
  put_integers(file, "tokens", {count, kLongest}, tokens);
  file.put_floats("logits", {count, std::ssize(logits) / count}, logits);
  return script_baselines_on(context, "bigru_torch.py", file);
}

/// Checks the last rows of a batch against the CPU backend, and its last row against itself alone.
std::string check_logits(Backend& backend, Classifier& classifier, const ClassifierWeights& weights,
                         std::span<const LabelledSentence> sentences, std::span<const float> logits) {
  constexpr size_t kCompared = 256;
  const int classes = weights.shape.classes;
  require(
      std::ranges::equal(Job(backend, sentences.last(1), classes).answer(classifier), logits.last(classes)),
      "a sentence has other logits alone than among {}", sentences.size());
  const char* invariant = "a row alone gives the same bits";
  if (backend.device() == Device::kCpu) return invariant;
  const auto cpu = make_backend(Device::kCpu);
  Classifier reference(*cpu, weights.shape, weights.write(), kLongest);
  const std::vector<float> expected =
      Job(*cpu, sentences.last(std::min(kCompared, sentences.size())), classes).answer(reference);
  const double error = relative_error(logits.last(expected.size()), expected);
  require(error <= kHalfTolerance, "the logits of {} sentences are {:.2g} off the CPU's", sentences.size(),
          error);
  return fmt::format("fp16 logits within {:.1g} of the CPU backend; {}", error, invariant);
}

Measurement measure_batch(const Context& context, Classifier& classifier, const ClassifierWeights& weights,
                          int count) {
  const std::vector<LabelledSentence> sentences = typical_sentences(count, weights.shape.vocabulary);
  const Job job(context.backend, sentences, weights.shape.classes);
  const std::vector<float> logits = job.answer(classifier);
  double tokens = 0;
  for (const LabelledSentence& sentence : sentences) tokens += static_cast<double>(sentence.tokens.size());
  // Four recurrent products, and the second layer's two input products, which are twice as deep.
  const double flops_per_token = 2.0 * 8 * kGruGates * weights.shape.hidden * weights.shape.hidden;
  Measurement measurement{
      .label = fmt::format("batch {}", count),
      .check = check_logits(context.backend, classifier, weights, sentences, logits),
      .timing = time_calls(context, context.backend.record([&] { job.submit(classifier); })),
      .work = static_cast<double>(count),
      .unit = "sentences",
      .cost = {tokens * flops_per_token, 0},
      .figures = {{"tokens a sentence", tokens / count}}};
  measurement.baselines = context.backend.device() == Device::kCuda
                              ? std::vector{cudnn_baseline(context, weights, sentences, logits)}
                              : torch_baselines(context, weights.write(), sentences, logits);
  return measurement;
}

std::vector<Measurement> run_bigru(const Context& context) {
  const auto from = static_cast<int>(context.sizes["from"]);
  const auto to = static_cast<int>(context.sizes["to"]);
  require(from > 0 && from <= to, "batches must run from at least 1 upwards, not from {} to {}", from, to);
  const ClassifierWeights weights = ClassifierWeights::random(
      {.vocabulary = 785, .classes = 7, .hidden = static_cast<int>(context.sizes["hidden"])}, 0);
  Classifier classifier(context.backend, weights.shape, weights.write(), kLongest);
  std::vector<Measurement> measurements;
  int done = 0;
  for (const int count : {from, 256, 4096, 65536, to}) {
    if (count <= done || count > to) continue;
    measurements.push_back(measure_batch(context, classifier, weights, count));
    done = count;
  }
  return measurements;
}

Trial::Forward prepare_gru(Trial& trial, const Sizes& sizes) {
  const int64_t hidden = sizes["hidden"];
  const int64_t width = kGruDirections * kGruGates * hidden;
  const auto count = static_cast<int>(sizes["sentences"]);
  // Lengths fall from the longest to zero, and start again.
  std::vector<int32_t> offsets = {0};
  for (int i = 0; i < count; ++i)
    offsets.push_back(offsets.back() + sizes["longest"] - i % (sizes["longest"] + 1));
  const PackedSentences sentences{trial.upload(offsets), count};
  const Var gates = trial.input("the gates", offsets.back(), width);
  const Var weight = trial.master("the weight", width, hidden, 1.0F / std::sqrt(static_cast<float>(hidden)));
  const Var bias = trial.master("the bias", 1, width);
  const int32_t* picks = trial.ids(offsets.back(), 0, std::max(count, 1));
  return [=](Tape& tape) {
    const GruOutput output = bidirectional_gru(tape, gates, weight, bias, sentences);
    return add(tape, output.states, embedding(tape, output.finals, picks, gates.rows()));
  };
}

}  // namespace

OpCase gru_case() {
  return {.name = "gru",
          .summary = "a bidirectional GRU's recurrence, for training",
          .sizes = "sentences=64,longest=22,hidden=200",
          .cpu_sizes = "",
          .tests = {"sentences=0,hidden=4", "sentences=1,longest=1,hidden=1",
                    "sentences=19,longest=7,hidden=11", "sentences=2,longest=3,hidden=200"},
          .prepare = prepare_gru,
          .cost =
              [](const Sizes& sizes, double) {
                const double tokens = static_cast<double>(sizes["sentences"] * sizes["longest"]) / 2;
                return Cost{6 * tokens * kGruDirections * kGruGates * std::pow(sizes["hidden"], 2), 0};
              },
          // The libraries offer the recurrence only together with its input product.
          .baselines = [](const Context&) { return std::vector<Baseline>{}; }};
}

Benchmark bigru_benchmark() {
  return {"bigru", "the act classifier's inference, on sentences of real lengths",
          "from=1,to=65536,hidden=200", "to=4096", run_bigru};
}

}  // namespace throng::bench

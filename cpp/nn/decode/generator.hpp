// The generation engine: continuous batching over a paged cache of keys and values.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/tensor.hpp"
#include "nn/decode/request.hpp"
#include "nn/gpt2_config.hpp"

namespace throng {

class Gpt2;
struct Gpt2Weights;

/// A size of zero takes a default that suits the device.
struct GeneratorOptions {
  static constexpr int kMostDrafts = 15;

  DType dtype = DType::kF32;
  int seats = 0;             ///< The requests that run at once; further ones wait.
  int step_rows = 0;         ///< The most tokens in one pass of the model.
  int64_t cache_tokens = 0;  ///< By default, what the seats can use, up to a quarter of the free memory.
  bool reuse_prefixes = true;
  int drafts = 7;  ///< The most tokens guessed ahead in a step.
  /// True makes a request's result independent of its batch, the cache and the drafts, bit for bit. False
  /// lets a GPU choose kernels by the size of the step, which is faster for a few requests.
  bool batch_invariant = true;
  int tuned_rows = 0;  ///< The size of step that invariant kernels are chosen for; by default, the seats.

  /// Also checks the options.
  [[nodiscard]] GeneratorOptions with_defaults(Backend& backend, const Gpt2Config& config) const;
};

/// Totals since the generator was made.
struct GeneratorCounts {
  int64_t steps = 0;
  int64_t rows = 0;    ///< Tokens sent through the model, drafts included.
  int64_t reused = 0;  ///< Tokens of prompts that were found in the cache.
  int64_t generated = 0;
  int64_t drafted = 0;
  int64_t accepted = 0;  ///< Drafts that proved right.
};

/// A request in host memory. `request.length` is taken from the prompt.
struct HostRequest {
  std::vector<int32_t> prompt;
  GenerationRequest request = {};
  std::vector<int32_t> forced = {};
};

struct HostResult {
  GenerationResult result;
  std::vector<int32_t> tokens;   ///< The whole sequence.
  std::vector<float> log_probs;  ///< For each of `tokens`; zero unless it was generated or scored.
};

/// Every call names whole sequences, and the cache finds what it has already computed by the tokens alone.
/// A conversation therefore needs no handle: it may move between rows, be edited or cut, or just end.
class Generator {
 public:
  /// It needs `set_weights` before its first call.
  Generator(Backend& backend, const Gpt2Config& config, const GeneratorOptions& options);
  Generator(Backend& backend, const Gpt2Weights& weights, const GeneratorOptions& options);
  Generator(const Generator&) = delete;
  Generator& operator=(const Generator&) = delete;
  ~Generator();

  /// Takes a copy of the weights, from device to device, and empties the cache. `locate` gives each parameter
  /// in its Hugging Face shape; a vector is one row.
  void set_weights(const std::function<Tensor(const Gpt2Parameter&)>& locate);
  void set_weights(Gpt2& model);
  void set_weights(const Gpt2Weights& weights);

  /// Runs every request to its end. A bad request is an error before any of them starts.
  void generate(const GenerationBatch& batch);
  std::vector<HostResult> generate(std::span<const HostRequest> requests);

  /// The logits of the token after `prompt`.
  std::vector<float> next_logits(std::span<const int32_t> prompt);

  void clear_cache();
  /// Drops what drafts have learnt from earlier replies, which otherwise outlives a change of weights.
  void forget_drafts();
  [[nodiscard]] const GeneratorCounts& counts() const;
  /// With its defaults filled in.
  [[nodiscard]] const GeneratorOptions& options() const;

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace throng

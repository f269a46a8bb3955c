#include "nn/decode/prompts.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"

namespace throng::decode {
namespace {

template <class T>
std::vector<T> fetch(Backend& backend, const T* from, int64_t count) {
  std::vector<T> values(count);
  if (count > 0) backend.download(values.data(), from, count * sizeof(T));
  return values;
}

void check_tokens(std::span<const int32_t> tokens, int vocabulary) {
  const auto bad =
      std::ranges::find_if(tokens, [&](int32_t token) { return token < 0 || token >= vocabulary; });
  if (bad != tokens.end()) fail("the token {} lies outside the model's vocabulary of {}", *bad, vocabulary);
}

}  // namespace

void validate(const Sampling& sampling) {
  require(sampling.temperature >= 0 && std::isfinite(sampling.temperature),
          "the temperature is {}, and it must be zero or a positive number", sampling.temperature);
  require(sampling.top_k >= 0, "top-k is {}, and it must not be negative", sampling.top_k);
  require(sampling.top_p > 0 && sampling.top_p <= 1, "top-p is {}, and it must lie in (0, 1]",
          sampling.top_p);
}

Prompts::Prompts(Backend& backend, const GenerationBatch& batch, const Gpt2Config& config)
    : capacity_(std::min(batch.stride, config.positions)), stride_(batch.stride) {
  require(batch.count > 0 && batch.stride > 0 && batch.forced_stride >= 0,
          "a batch cannot have {} requests, rows of {} tokens and {} forced ones", batch.count, batch.stride,
          batch.forced_stride);
  require(batch.requests != nullptr && batch.results != nullptr && batch.tokens != nullptr &&
              (batch.forced != nullptr || batch.forced_stride == 0),
          "a batch needs arrays for its requests, results, tokens and any forced tokens");
  requests_ = fetch(backend, batch.requests, batch.count);
  tokens_ = fetch(backend, batch.tokens, batch.count * stride_);
  forced_ = fetch(backend, batch.forced, int64_t{batch.count} * batch.forced_stride);
  for (int index = 0; index < batch.count; ++index) {
    try {
      check(index, batch, config);
    } catch (const Error& error) {
      fail("request {}: {}", index, error.what());
    }
  }
}

void Prompts::check(int index, const GenerationBatch& batch, const Gpt2Config& config) const {
  const GenerationRequest& request = requests_[index];
  require(request.length > 0, "the prompt is empty");
  require(request.length <= config.positions, "the prompt has {} tokens, and the model has {} positions",
          request.length, config.positions);
  require(request.length <= stride_, "the prompt has {} tokens, and its row holds {}", request.length,
          stride_);
  check_tokens(tokens(index), config.vocabulary);
  validate(request.sampling);
  require(request.score_from > 0, "score_from is {}, and the first token that has a probability is at 1",
          request.score_from);
  require(request.score_from == GenerationRequest::kScoreNothing || batch.log_probs != nullptr,
          "it asks for scores, and the batch has no log_probs");
  int64_t forced = 0;
  for (const GenerationStage& stage : request.stages) {
    require(stage.forced >= 0 && stage.max_new >= 0, "a stage has {} forced and {} new tokens", stage.forced,
            stage.max_new);
    forced += stage.forced;
    for (const int32_t& stop : stage.stops) {
      if (stop != -1) check_tokens({&stop, 1}, config.vocabulary);
    }
  }
  require(forced <= batch.forced_stride, "its stages force {} tokens, and its row of them holds {}", forced,
          batch.forced_stride);
  check_tokens(std::span(forced_).subspan(int64_t{index} * batch.forced_stride, forced), config.vocabulary);
}

std::span<const int32_t> Prompts::tokens(int request) const {
  return std::span(tokens_).subspan(request * stride_, requests_[request].length);
}

int Prompts::reusable(int request) const {
  return std::min(requests_[request].length, requests_[request].score_from) - 1;
}

int Prompts::most_cached(int request) const {
  int64_t length = requests_[request].length;
  for (const GenerationStage& stage : requests_[request].stages)
    length += int64_t{stage.forced} + stage.max_new;
  return static_cast<int>(std::min<int64_t>(length, capacity_)) - 1;
}

}  // namespace throng::decode

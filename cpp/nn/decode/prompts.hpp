// The host's checked copy of a batch's requests, from which it finds their pages.
#pragma once

#include <span>
#include <vector>

#include "core/backend.hpp"
#include "nn/decode/request.hpp"
#include "nn/gpt2_config.hpp"

namespace throng::decode {

/// Fails, naming the setting, unless it can be sampled with.
void validate(const Sampling& sampling);

class Prompts {
 public:
  /// Fails on the first request that cannot be run, and names it.
  Prompts(Backend& backend, const GenerationBatch& batch, const Gpt2Config& config);

  /// The longest that a sequence may become.
  [[nodiscard]] int capacity() const { return capacity_; }
  [[nodiscard]] std::span<const int32_t> tokens(int request) const;
  /// The leading tokens that need no row if they are cached: no pick reads their logits.
  [[nodiscard]] int reusable(int request) const;
  /// The most tokens whose keys and values the request can store.
  [[nodiscard]] int most_cached(int request) const;

 private:
  void check(int index, const GenerationBatch& batch, const Gpt2Config& config) const;

  int capacity_;
  int64_t stride_;
  std::vector<GenerationRequest> requests_;
  std::vector<int32_t> tokens_;
  std::vector<int32_t> forced_;
};

}  // namespace throng::decode

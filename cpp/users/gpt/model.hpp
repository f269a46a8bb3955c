#pragma once

#include "dialogue/user_model.hpp"
#include "nn/decode/generator.hpp"
#include "nn/language_model.hpp"
#include "users/gpt/format.hpp"

namespace throng::gpt {

struct Decoding {
  std::string precision = "auto";
  double cache_gb = 3;  ///< The most that a user's keys and values take.
  int drafts = GeneratorOptions::kMostDrafts;
  int tuned_rows = 512;

  [[nodiscard]] GeneratorOptions options(Backend& backend, const Gpt2Config& config) const;
};

/// A trained network as a user. It decodes the span, is handed the goal, and decodes its acts and sentence.
std::unique_ptr<UserModel> make_model(Backend& backend, const Task& task, SentenceBook& book,
                                      const LanguageModel& network, Form form,
                                      const GeneratorOptions& options);

}  // namespace throng::gpt

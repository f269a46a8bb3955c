// The model that a GPT user's tuning starts from.
#pragma once

#include "nn/language_model.hpp"
#include "users/gpt/format.hpp"

namespace throng::gpt {

/// A folder or a fetched model, read when first needed.
class Pretrained {
 public:
  explicit Pretrained(std::string name) : name_(std::move(name)) {}

  /// Changes with any of its files.
  const std::string& signature();
  const LanguageModel& model();

 private:
  std::string name_;
  std::string signature_;
  std::optional<LanguageModel> model_;
};

}  // namespace throng::gpt

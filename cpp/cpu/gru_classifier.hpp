#pragma once

#include <memory>

#include "nn/gru_ops.hpp"

namespace throng::cpu {

std::unique_ptr<ClassifierEngine> load_classifier(const FrozenClassifier& model, int max_length);

}  // namespace throng::cpu

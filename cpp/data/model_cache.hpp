#pragma once

#include <functional>
#include <string>

#include "data/safetensors.hpp"

namespace throng {

/// A model that is trained on first use, and kept in the cache folder under `name` and a hash of `recipe`.
/// The recipe holds all that the weights depend on.
TensorFile cached_model(const std::string& name, const std::string& recipe,
                        const std::function<void(const Path&)>& train_and_save,
                        const std::function<TensorFile(const Path&)>& load);

}  // namespace throng

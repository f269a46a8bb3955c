#pragma once

#include <functional>
#include <string>

#include "data/safetensors.hpp"

namespace throng {

/// Makes `derived/NAME` in the cache folder. It fails if that cannot be written, so that this is known before
/// long work.
Path derived_folder(const std::string& name);

/// A model that is trained on first use, and kept in the cache folder under `name` and a hash of `recipe`.
/// The recipe holds all that the weights depend on.
TensorFile cached_model(const std::string& name, const std::string& recipe,
                        const std::function<void(const Path&)>& train_and_save,
                        const std::function<TensorFile(const Path&)>& load);

}  // namespace throng

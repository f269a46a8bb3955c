// The act classifier that goes with a policy.
#pragma once

#include "rl/act_classifier.hpp"

namespace throng {

/// `chosen` if there is one. Otherwise, for a policy in a run folder, the classifier that it was trained
/// with; and for any other an empty path, which stands for the task's own.
inline Path classifier_file(const Path& policy, const Path& chosen) {
  if (!chosen.empty() || policy.extension() != ".safetensors") return chosen;
  const Path checkpoints = std::filesystem::absolute(policy).parent_path().parent_path().parent_path();
  const Path beside_policy = checkpoints / "classifier.safetensors";
  return checkpoints.filename() == "checkpoints" && exists(beside_policy) ? beside_policy : Path();
}

inline TensorFile classifier_for(Backend& backend, const Task& task, const Path& policy, const Path& chosen) {
  const Path file = classifier_file(policy, chosen);
  return file.empty() ? act_classifier(backend, task) : load_act_classifier(file, task);
}

}  // namespace throng

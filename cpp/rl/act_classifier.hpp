// A task's act classifier: trained on first use, and kept in the cache folder under a hash of its data and
// settings.
#pragma once

#include "data/json.hpp"
#include "dialogue/task.hpp"
#include "nn/classifier.hpp"

namespace throng {

TensorFile act_classifier(Backend& backend, const Task& task, const ClassifierTraining& training = {});

void save_act_classifier(const Path& path, const TensorFile& classifier);
TensorFile load_act_classifier(const Path& path, const Task& task);

/// Its checksum, and its accuracy in percent on the task's validation and test sentences.
Json describe_act_classifier(const TensorFile& classifier);

}  // namespace throng

#include "rl/policy_file.hpp"

#include <cmath>

#include "core/error.hpp"
#include "data/safetensors.hpp"
#include "rl/policy.hpp"

namespace throng {
namespace {

constexpr const char* kKind = "policy";
constexpr int kFormat = 1;
constexpr const char* kStateKey = "state_vector";

/// Where a checkpoint's tensor lies in the policy matrix.
struct Placement {
  std::string name;
  Shape shape;
  int start;
  int outer_stride;
  int inner_stride;
  int fan_in;

  [[nodiscard]] bool is_value_head() const { return name.starts_with("value."); }
  [[nodiscard]] int inner() const { return shape.size() > 1 ? static_cast<int>(shape[1]) : 1; }
  [[nodiscard]] int size() const { return static_cast<int>(shape[0]) * inner(); }
  [[nodiscard]] int position(int i) const {
    return start + i / inner() * outer_stride + i % inner() * inner_stride;
  }
};

std::vector<Placement> placements(int width, int hidden) {
  return {{"hidden.weight", {hidden, width}, kFirstInputRow * kPolicyColumns, 1, kPolicyColumns, width},
          {"hidden.bias", {hidden}, kHiddenBiasRow * kPolicyColumns, 1, 0, width},
          {"output.weight", {kActions, hidden}, 0, kPolicyColumns, 1, hidden},
          {"output.bias", {kActions}, kOutputBiasRow * kPolicyColumns, 1, 0, hidden},
          {"value.weight", {1, hidden}, kValueOutput * kPolicyColumns, 0, 1, hidden},
          {"value.bias", {1}, kOutputBiasRow * kPolicyColumns + kValueOutput, 1, 0, hidden}};
}

/// Tells apart two tasks whose states have the same width and another meaning.
std::string state_signature(const Task& task) {
  Words names = task.state_words.texts();
  for (const Slot& slot : task.schema.slots()) names.push_back(fmt::format("{}:{}", slot.name, slot.index));
  return sha256(join(names)).substr(0, 16);
}

}  // namespace

std::vector<float> random_policy(const TaskShape& task, int hidden, RandomKey key) {
  std::vector<float> weights(policy_size(policy_rows(task)));
  for (const Placement& tensor : placements(task.state_width(), hidden)) {
    if (tensor.is_value_head()) continue;
    const float bound = 1.0F / std::sqrt(static_cast<float>(tensor.fan_in));
    for (int i = 0; i < tensor.size(); ++i) {
      const int position = tensor.position(i);
      weights[position] = bound * (2 * key.at(position).uniform() - 1);
    }
  }
  return weights;
}

void save_policy(const Path& path, const Task& task, int hidden, std::span<const float> weights) {
  TensorFile file;
  file.metadata[kStateKey] = state_signature(task);
  for (const Placement& tensor : placements(task.tables.state_width(), hidden)) {
    std::vector<float> values(tensor.size());
    for (int i = 0; i < tensor.size(); ++i) values[i] = weights[tensor.position(i)];
    file.put_floats(tensor.name, tensor.shape, values);
  }
  file.save(path, kKind, kFormat);
}

std::vector<float> load_policy(const Path& path, const Task& task) {
  const TensorFile file = TensorFile::load(path, kKind, kFormat);
  const Shape& biases = file.at("hidden.bias").shape;
  require(biases.size() == 1 && biases[0] >= 1 && biases[0] <= kPolicyColumns,
          "{}: hidden.bias must be a vector of 1 to {} values", file.origin(), kPolicyColumns);
  std::vector<float> weights(policy_size(policy_rows(task.tables)));
  for (const Placement& tensor : placements(task.tables.state_width(), static_cast<int>(biases[0]))) {
    if (tensor.is_value_head() && !file.tensors.contains(tensor.name)) continue;
    const std::vector<float> values = file.floats(tensor.name, tensor.shape);
    for (int i = 0; i < tensor.size(); ++i) weights[tensor.position(i)] = values[i];
  }
  require(!file.metadata.contains(kStateKey) || file.metadata_at(kStateKey) == state_signature(task),
          "{} was trained on a task with other slots or words", file.origin());
  return weights;
}

}  // namespace throng

#include "nn/gpt2_weights.hpp"

#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>

#include "core/error.hpp"
#include "core/random.hpp"

namespace throng {
namespace {

constexpr const char* kKind = "gpt2";
constexpr int kFormat = 1;
constexpr float kInitialDeviation = 0.02F;

TensorFile load_tensors(const Path& folder) {
  const Path whole = folder / "model.safetensors";
  const Path index = folder / "model.safetensors.index.json";
  if (exists(whole)) return TensorFile::load(whole, kKind, kFormat);
  require(exists(index), "{} has no model.safetensors{}", folder.string(),
          exists(folder / "pytorch_model.bin")
              ? "; convert pytorch_model.bin by loading and saving the model with transformers"
              : "");
  const Json json = read_json(index);
  std::set<std::string> shards;
  if (json.contains("weight_map")) {
    for (const Json& shard : json["weight_map"])
      shards.insert(shard.is_string() ? shard.get<std::string>() : "");
  }
  require(!shards.empty(), "{} has no weight_map", index.string());
  TensorFile file;
  for (const std::string& shard : shards) {
    require(!shard.empty() && Path(shard).filename() == shard,
            "{}: \"{}\" is not the name of a file beside it", index.string(), shard);
    TensorFile next = TensorFile::load(folder / shard, kKind, kFormat);
    next.tensors.merge(file.tensors);
    file = std::move(next);
  }
  return file;
}

/// The first GPT-2 files have no "transformer." before their names, and many hold the causal mask.
void standardise_names(const Gpt2Config& config, TensorFile& file) {
  std::map<std::string, TensorFile::Tensor> tensors;
  for (auto& [name, tensor] : file.tensors) {
    if (name.ends_with(".attn.bias") || name.ends_with(".attn.masked_bias")) continue;
    const bool bare = name.starts_with("h.") || name.starts_with("wte.") || name.starts_with("wpe.") ||
                      name.starts_with("ln_f.");
    tensors[bare ? "transformer." + name : name] = std::move(tensor);
  }
  if (config.tied) {  // Either name may stand for the shared matrix.
    if (auto output = tensors.extract("lm_head.weight"))
      tensors.try_emplace(config.output_name(), std::move(output.mapped()));
  }
  file.tensors = std::move(tensors);
}

void check_shapes(const Gpt2Weights& weights, const Path& folder) {
  std::set<std::string> expected;
  for (const Gpt2Parameter& parameter : gpt2_parameters(weights.config)) {
    const Shape& found = weights.file.at(parameter.name).shape;
    require(found == parameter.shape, "{}: the tensor {} has the shape [{}], and config.json implies [{}]",
            folder.string(), parameter.name, fmt::join(found, ", "), fmt::join(parameter.shape, ", "));
    expected.insert(parameter.name);
  }
  for (const auto& [name, tensor] : weights.file.tensors) {
    require(!name.starts_with("transformer.") || expected.contains(name),
            "{}: the tensor {} has no place in the model that config.json describes", folder.string(), name);
  }
}

}  // namespace

Gpt2Weights Gpt2Weights::load(const Path& folder) {
  const Path config_path = folder / "config.json";
  require(exists(config_path), "{} is not a model folder: it has no config.json", folder.string());
  Gpt2Weights weights;
  weights.config = Gpt2Config::from_json(read_json(config_path), config_path.string());
  weights.file = load_tensors(folder);
  standardise_names(weights.config, weights.file);
  check_shapes(weights, folder);
  weights.file.metadata["format"] = "pt";
  return weights;
}

Gpt2Weights Gpt2Weights::random(const Gpt2Config& config, uint64_t seed) {
  config.validate("the model's settings");
  Gpt2Weights weights;
  weights.config = config;
  weights.file.metadata["format"] = "pt";
  int index = 0;
  for (const auto& [name, shape] : gpt2_parameters(config)) {
    const RandomKey key = RandomKey::from_seed(seed).at(index++);
    std::vector<float> values(std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies()),
                              name.ends_with(".bias") ? 0.0F : 1.0F);
    if (shape.size() == 2) {
      // The two projections of each block add to the residual stream, whose variance must not grow with
      // depth.
      const float sums = name.ends_with("c_proj.weight") ? 2.0F * static_cast<float>(config.layers) : 1.0F;
      const float deviation = kInitialDeviation / std::sqrt(sums);
      for (size_t i = 0; i < values.size(); ++i) values[i] = deviation * key.at(i).normal();
    }
    weights.file.put_floats(name, shape, values);
  }
  return weights;
}

void Gpt2Weights::save(const Path& folder) const {
  check_shapes(*this, folder);
  file.save(folder / "model.safetensors", kKind, kFormat);
  write_atomically(folder / "config.json", config.to_json().dump(2) + "\n");
}

void Gpt2Weights::resize_vocabulary(int vocabulary, uint64_t seed) {
  Gpt2Config resized = config;
  resized.vocabulary = vocabulary;
  resized.validate("the resized model");
  const auto width = static_cast<size_t>(config.width);
  RandomKey key = RandomKey::from_seed(seed);
  for (const std::string& name : std::set<std::string>{"transformer.wte.weight", config.output_name()}) {
    key = key.at(0);
    std::vector<float> rows = file.floats(name, {config.vocabulary, config.width});
    const size_t old_size = rows.size();
    std::vector<double> sums(width);
    for (size_t i = 0; i < old_size; ++i) sums[i % width] += rows[i];
    rows.resize(vocabulary * width);
    for (size_t i = old_size; i < rows.size(); ++i) {
      rows[i] = static_cast<float>(sums[i % width] / config.vocabulary) +
                0.1F * kInitialDeviation * key.at(i).normal();
    }
    file.put_floats(name, {vocabulary, config.width}, rows);
  }
  config = resized;
}

}  // namespace throng

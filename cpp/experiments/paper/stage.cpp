#include "experiments/paper/stage.hpp"

#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "data/model_cache.hpp"
#include "data/safetensors.hpp"

namespace throng::paper {
namespace {

constexpr const char* kKind = "stage of the paper";
constexpr int kFormat = 1;

Path stage_folder() { return derived_folder("stages"); }

Path stage_file(const std::string& recipe) {
  return stage_folder() / (sha256(fmt::format("{}\n{}", kFormat, recipe)).substr(0, 32) + ".safetensors");
}

std::string policy_name(size_t system, size_t seed) { return fmt::format("policy.{}.{}", system, seed); }

StageOutput load(const Path& path) {
  const TensorFile file = TensorFile::load(path, kKind, kFormat);
  const Json json = parse_json(file.at("output.json").bytes, file.origin());
  StageOutput output{
      json.at("systems").get<std::vector<System>>(), {}, json.at("users").get<std::vector<User>>()};
  output.policies.resize(output.systems.size());
  for (size_t system = 0; system < output.systems.size(); ++system) {
    for (size_t seed = 0; file.tensors.contains(policy_name(system, seed)); ++seed) {
      const std::string name = policy_name(system, seed);
      output.policies[system].push_back(file.floats(name, file.at(name).shape));
    }
  }
  return output;
}

}  // namespace

void check_stage_cache() { stage_folder(); }

std::optional<StageOutput> find_stage(const std::string& recipe) {
  const Path path = stage_file(recipe);
  if (!std::filesystem::exists(path)) return {};
  try {
    return load(path);
  } catch (const Error& error) {
    fmt::print(stderr, "{}; running that stage again\n", error.what());
    return {};
  }
}

void keep_stage(const std::string& recipe, const StageOutput& output) {
  TensorFile file;
  file.put_bytes("output.json", Json{{"systems", output.systems}, {"users", output.users}}.dump());
  for (size_t system = 0; system < output.policies.size(); ++system) {
    for (size_t seed = 0; seed < output.policies[system].size(); ++seed) {
      const Policy& policy = output.policies[system][seed];
      file.put_floats(policy_name(system, seed), {std::ssize(policy)}, policy);
    }
  }
  file.save(stage_file(recipe), kKind, kFormat);
}

}  // namespace throng::paper

#include "bench/handover.hpp"

#include <unistd.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "core/error.hpp"

namespace throng::bench {

void put_integers(TensorFile& file, const std::string& name, Shape shape, std::span<const int32_t> values) {
  file.tensors[name] = {
      "I32", std::move(shape), {reinterpret_cast<const char*>(values.data()), values.size_bytes()}};
}

std::vector<Baseline> script_baselines_on(const Context& context, const std::string& script,
                                          const TensorFile& file) {
  if (!context.scripts) return {};
  std::string folder = std::filesystem::temp_directory_path() / "throng-XXXXXX";
  require(mkdtemp(folder.data()) != nullptr, "cannot make the temporary folder {}", folder);
  const std::shared_ptr<void> remover(nullptr, [&](void*) {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  });
  const Path path = Path(folder) / "input.safetensors";
  file.save(path, "benchmark", 1);
  return script_baselines(context, script, {path});
}

std::vector<Baseline> model_baselines(const Context& context, const std::string& script,
                                      const Gpt2Weights& weights, Json settings) {
  if (!context.scripts) return {};
  settings["config"] = weights.config.to_json();
  TensorFile job = weights.file;
  job.put_bytes("settings", settings.dump());
  return script_baselines_on(context, script, job);
}

}  // namespace throng::bench

#include "users/gpt/pretrained.hpp"

#include <set>

#include "core/error.hpp"
#include "data/hub.hpp"

namespace throng::gpt {

const std::string& Pretrained::signature() {
  if (!signature_.empty()) return signature_;
  std::set<std::string> hashes;
  for (const auto& entry : std::filesystem::directory_iterator(resolve_model(name_))) {
    const Path extension = entry.path().extension();
    if (extension == ".safetensors" || extension == ".json" || extension == ".txt")
      hashes.insert(sha256(read_bytes(entry.path())));
  }
  return signature_ = join({hashes.begin(), hashes.end()});
}

const LanguageModel& Pretrained::model() {
  if (!model_) model_ = LanguageModel::load(name_);
  const int positions = model_->weights.config.positions;
  require(positions >= kLeastPositions, "{} has {} positions, and a GPT user needs {}", name_, positions,
          kLeastPositions);
  return *model_;
}

}  // namespace throng::gpt

#include "users/gpt/pretrained.hpp"

#include <set>

#include "core/error.hpp"
#include "data/hub.hpp"
#include "text/regex.hpp"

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

LanguageModel adapted(LanguageModel model, const Words& words, const std::vector<AddedToken>& added,
                      bool compact) {
  static const Regex punctuation(R"([\[\]_])");
  std::vector<Tokens> spellings;
  for (const AddedToken& token : added)
    spellings.push_back(model.tokenizer.encode(spaced(punctuation.replace_all(token.text, " "))));
  if (compact) {
    for (const std::string& word : words) spellings.push_back(model.tokenizer.encode(word));
    model.compact(spellings);
  }
  model.add_tokens(added, 0);
  // Some models pad their embedding with rows that stand for no token.
  if (model.weights.config.vocabulary > model.tokenizer.size())
    model.weights.resize_vocabulary(model.tokenizer.size(), 0);
  const Gpt2Config& config = model.weights.config;
  const int64_t width = config.width;
  for (const std::string& name : std::set<std::string>{"transformer.wte.weight", config.output_name()}) {
    std::vector<float> rows = model.weights.file.floats(name, {config.vocabulary, width});
    for (size_t i = 0; i < added.size(); ++i) {
      const int32_t id = model.tokenizer.id(added[i].text);
      for (int64_t col = 0; col < width; ++col) {
        float sum = 0;
        for (const int32_t piece : spellings[i]) sum += rows[piece * width + col];
        rows[id * width + col] = sum / static_cast<float>(spellings[i].size());
      }
    }
    model.weights.file.put_floats(name, {config.vocabulary, width}, rows);
  }
  return model;
}

}  // namespace throng::gpt

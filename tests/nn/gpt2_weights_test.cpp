#include "nn/gpt2_weights.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "support/support.hpp"

namespace throng::testing {
namespace {

const Gpt2Config kSmall = {
    .vocabulary = 40, .positions = 16, .width = 32, .layers = 2, .heads = 2, .inner = 48, .end_token = 39};

void expect_same(const Gpt2Weights& found, const Gpt2Weights& expected) {
  ASSERT_EQ(found.config, expected.config);
  EXPECT_EQ(found.file.tensors.size(), expected.file.tensors.size());
  for (const Gpt2Parameter& parameter : gpt2_parameters(expected.config))
    EXPECT_EQ(found.floats(parameter), expected.floats(parameter)) << parameter.name;
}

TEST(Gpt2Weights, SavedFolderLoadsWithItsFurtherTensors) {
  const TempFolder folder;
  Gpt2Config config = kSmall;
  config.tied = false;
  config.scale_by_depth = true;
  Gpt2Weights weights = Gpt2Weights::random(config, 1);
  weights.file.put_floats("score.weight", {1, 2}, std::vector{1.0F, 2.0F});
  weights.save(folder.path());
  expect_same(Gpt2Weights::load(folder.path()), weights);
}

TEST(Gpt2Weights, LoadsShardsWithOldNames) {
  const TempFolder folder;
  const Gpt2Weights weights = Gpt2Weights::random(kSmall, 1);
  std::array<TensorFile, 2> shards;
  Json index;
  int count = 0;
  for (const auto& [name, tensor] : weights.file.tensors) {
    const std::string bare = name.substr(name.find('.') + 1);
    shards[count % 2].tensors[bare] = tensor;
    index["weight_map"][bare] = fmt::format("{}.safetensors", count++ % 2);
  }
  shards[0].put_floats("h.0.attn.bias", {1}, std::vector{1.0F});
  for (int i = 0; i < 2; ++i) shards[i].save(folder / fmt::format("{}.safetensors", i), "gpt2", 1);
  write_atomically(folder / "model.safetensors.index.json", index.dump());
  write_atomically(folder / "config.json", kSmall.to_json().dump());
  expect_same(Gpt2Weights::load(folder.path()), weights);
}

TEST(Gpt2Weights, InitialisationScalesResidualProjections) {
  const Gpt2Weights weights = Gpt2Weights::random(kSmall, 1);
  const auto deviation = [&](const std::string& name, const Shape& shape) {
    const std::vector<float> values = weights.file.floats("transformer.h.1." + name, shape);
    return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) /
                     static_cast<double>(values.size()));
  };
  // Five standard errors for 1,536 draws.
  EXPECT_NEAR(deviation("mlp.c_fc.weight", {32, 48}), 0.02, 0.0018);
  EXPECT_NEAR(deviation("mlp.c_proj.weight", {48, 32}), 0.01, 0.0009);
  EXPECT_EQ(deviation("ln_2.weight", {32}), 1);
  EXPECT_EQ(deviation("ln_2.bias", {32}), 0);
}

TEST(Gpt2Weights, ResizingKeepsOldRowsAndAddsOnesNearTheirMean) {
  Gpt2Weights weights = Gpt2Weights::random(kSmall, 1);
  const std::string name = kSmall.output_name();
  std::vector<float> before = weights.file.floats(name, {40, 32});
  for (float& value : before) value += 3;
  weights.file.put_floats(name, {40, 32}, before);
  weights.resize_vocabulary(42, 0);
  const std::vector<float> after = weights.file.floats(name, {42, 32});
  EXPECT_TRUE(std::equal(before.begin(), before.end(), after.begin()));
  for (size_t i = before.size(); i < after.size(); ++i) EXPECT_NEAR(after[i], 3, 0.02);
  EXPECT_NE(after[before.size()], after[before.size() + 32]);
  EXPECT_FAILS_WITH(weights.resize_vocabulary(10, 0), "end token 39");
  EXPECT_EQ(weights.config.vocabulary, 42);
}

TEST(Gpt2Weights, RefusesForeignAndDamagedFolders) {
  const TempFolder folder;
  EXPECT_FAILS_WITH(Gpt2Weights::load(folder.path()), "has no config.json");
  Gpt2Weights::random(kSmall, 1).save(folder.path());
  const auto load_with = [&](const Json& changes) {
    Json config = kSmall.to_json();
    config.update(changes);
    write_atomically(folder / "config.json", config.dump());
    return Gpt2Weights::load(folder.path());
  };
  EXPECT_FAILS_WITH(load_with({{"model_type", "bert"}}), "model_type is \"bert\"");
  EXPECT_FAILS_WITH(load_with({{"activation_function", "relu"}}), "relu");
  EXPECT_FAILS_WITH(load_with({{"n_embd", 1e12}}), "n_embd");
  EXPECT_FAILS_WITH(load_with({{"n_head", 0}}), "number of heads is 0");
  EXPECT_FAILS_WITH(load_with({{"attn_pdrop", "none"}}), "attn_pdrop");
  EXPECT_FAILS_WITH(load_with({{"vocab_size", 41}}), "[40, 32], and config.json implies [41, 32]");
  EXPECT_FAILS_WITH(load_with({{"n_layer", 1}}), "has no place in the model");
  EXPECT_FAILS_WITH(load_with({{"n_layer", 3}}), "no tensor named transformer.h.2");
  const std::string bytes = read_bytes(folder / "model.safetensors");
  write_atomically(folder / "model.safetensors", bytes.substr(0, bytes.size() - 1));
  EXPECT_FAILS_WITH(load_with(Json::object()), "cut short");
  std::filesystem::rename(folder / "model.safetensors", folder / "pytorch_model.bin");
  EXPECT_FAILS_WITH(load_with(Json::object()), "convert pytorch_model.bin");
}

}  // namespace
}  // namespace throng::testing

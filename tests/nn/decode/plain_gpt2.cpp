#include "nn/decode/plain_gpt2.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/error.hpp"
#include "core/random.hpp"

namespace throng::testing {
namespace {

using Vector = std::vector<double>;

class PlainGpt2 {
 public:
  explicit PlainGpt2(const Gpt2Weights& weights) : config_(weights.config), earlier_(config_.layers) {
    for (const Gpt2Parameter& parameter : gpt2_parameters(config_))
      values_[parameter.name] = weights.floats(parameter);
  }

  Vector next(int token) {
    const int width = config_.width;
    const size_t position = earlier_[0].size();
    Vector x(width);
    for (int i = 0; i < width; ++i) {
      x[i] = values_["transformer.wte.weight"][token * width + i] +
             values_["transformer.wpe.weight"][position * width + i];
    }
    const auto add = [&](const Vector& term) {
      std::transform(x.begin(), x.end(), term.begin(), x.begin(), std::plus());
    };
    for (int layer = 0; layer < config_.layers; ++layer) {
      const std::string block = fmt::format("transformer.h.{}.", layer);
      earlier_[layer].push_back(dense(block + "attn.c_attn", norm(block + "ln_1", x)));
      add(dense(block + "attn.c_proj", attend(layer)));
      Vector inner = dense(block + "mlp.c_fc", norm(block + "ln_2", x));
      for (double& v : inner)
        v *= 0.5 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (v + 0.044715 * v * v * v)));
      add(dense(block + "mlp.c_proj", inner));
    }
    x = norm("transformer.ln_f", x);
    const std::vector<float>& output = values_[config_.output_name()];
    Vector logits(config_.vocabulary);
    for (int i = 0; i < config_.vocabulary; ++i)
      logits[i] = std::inner_product(x.begin(), x.end(), &output[i * width], 0.0);
    return logits;
  }

 private:
  Vector dense(const std::string& name, const Vector& x) {
    const std::vector<float>& weight = values_[name + ".weight"];
    Vector y(values_[name + ".bias"].begin(), values_[name + ".bias"].end());
    for (size_t in = 0; in < x.size(); ++in) {
      for (size_t out = 0; out < y.size(); ++out) y[out] += x[in] * weight[in * y.size() + out];
    }
    return y;
  }

  Vector norm(const std::string& name, Vector x) {
    const double mean = std::accumulate(x.begin(), x.end(), 0.0) / config_.width;
    for (double& value : x) value -= mean;
    const double variance = std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / config_.width;
    const std::vector<float>& scale = values_[name + ".weight"];
    const std::vector<float>& shift = values_[name + ".bias"];
    for (size_t i = 0; i < x.size(); ++i)
      x[i] = x[i] / std::sqrt(variance + config_.norm_epsilon) * scale[i] + shift[i];
    return x;
  }

  [[nodiscard]] Vector attend(int layer) const {
    const int width = config_.width;
    const int size = config_.head_width();
    Vector out(width);
    for (int first = 0; first < width; first += size) {
      const double* query = &earlier_[layer].back()[first];
      double total = 0;
      for (const Vector& qkv : earlier_[layer]) {
        const double weight = std::exp(config_.attention_scale(layer) *
                                       std::inner_product(query, query + size, &qkv[width + first], 0.0));
        total += weight;
        for (int i = first; i < first + size; ++i) out[i] += weight * qkv[2 * width + i];
      }
      for (int i = first; i < first + size; ++i) out[i] /= total;
    }
    return out;
  }

  Gpt2Config config_;
  std::map<std::string, std::vector<float>> values_;
  std::vector<std::vector<Vector>> earlier_;  ///< Queries, keys and values, by layer and position.
};

}  // namespace

Gpt2Weights lively_gpt2(const Gpt2Config& config, uint64_t seed) {
  Gpt2Weights weights = Gpt2Weights::random(config, seed);
  RandomKey key = RandomKey::from_seed(seed);
  for (const Gpt2Parameter& parameter : gpt2_parameters(config)) {
    std::vector<float> values = weights.floats(parameter);
    const float deviation =
        parameter.shape.size() == 1 ? 0.2F : 1.2F / std::sqrt(static_cast<float>(config.width));
    for (float& value : values) value += deviation * (key = key.at(0)).normal();
    weights.file.put_floats(parameter.name, parameter.shape, values);
  }
  return weights;
}

std::vector<Vector> plain_logits(const Gpt2Weights& weights, std::span<const int32_t> tokens) {
  PlainGpt2 model(weights);
  std::vector<Vector> logits;
  for (const int32_t token : tokens) logits.push_back(model.next(token));
  return logits;
}

double log_softmax_at(const Vector& logits, int token) {
  double total = 0;
  for (const double logit : logits) total += std::exp(logit - logits[token]);
  return -std::log(total);
}

}  // namespace throng::testing

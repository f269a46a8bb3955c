// Classifier inference on the GPU: packs the weights as kernels/gru_layout.hpp describes, and takes a batch
// through five kernels, a chunk at a time.
#include "cuda/gru_classifier.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/gru_head.hpp"
#include "kernels/gru_projection.hpp"
#include "kernels/gru_recurrence.hpp"
#include "kernels/gru_sort.hpp"

namespace throng::cuda {
namespace {

using kernels::GruGateTile;
using kernels::GruStateTile;
using kernels::GruWeightTile;
using kernels::kGruOctet;
using kernels::kGruTile;

constexpr int kCandidateGate = 2;

__half_raw to_half(float value) {
  constexpr float kLargest = 65504.0F;
  require(std::abs(value) <= kLargest, "the classifier has a weight or gate of {}, too large for fp16",
          value);
  return __float2half(value);
}

/// Maps the kernels' padded units, numbered across both directions, to the model's.
class Packer {
 public:
  explicit Packer(const FrozenClassifier& model)
      : model_(model), hidden_(model.shape.hidden), tiles_(ceil_div(hidden_, kGruTile)) {}

  [[nodiscard]] int tiles() const { return tiles_; }
  [[nodiscard]] int groups() const { return kGruDirections * tiles_; }

  [[nodiscard]] std::vector<GruWeightTile> weights(const Affine& map) const {
    const auto inputs = static_cast<int>(map.weight.size() / map.bias.size());
    const int input_tiles = inputs / hidden_ * tiles_;
    std::vector<GruWeightTile> packed(static_cast<size_t>(groups()) * input_tiles);
    for_each_gate([&](int group, int gate, int unit, int64_t output) {
      for (int input = 0; input < inputs; ++input) {
        const int column = padded(input) % kGruTile;
        const int lane = unit % 8 * 4 + column % 8 / 2;
        const int element = column / 8 * 4 + unit / 8 * 2 + column % 2;
        packed[group * input_tiles + padded(input) / kGruTile].fragments[gate][lane][element] =
            to_half(scale(gate) * map.weight[output * inputs + input]);
      }
    });
    return packed;
  }

  [[nodiscard]] std::vector<GruGateTile> token_gates() const {
    const auto outputs = static_cast<int64_t>(model_.projection.bias.size());
    std::vector<GruGateTile> packed(static_cast<size_t>(model_.shape.vocabulary) * groups());
    for (int64_t token = 0; token < model_.shape.vocabulary; ++token) {
      for_each_gate([&](int group, int gate, int unit, int64_t output) {
        GruGateTile& tile = packed[token * groups() + group];
        const std::array pairs = {&tile.sigmoids[unit % 8].reset, &tile.sigmoids[unit % 8].update,
                                  &tile.candidates[unit % 8]};
        (unit < 8 ? pairs[gate]->x : pairs[gate]->y) =
            to_half(input_gate(0, gate, output, model_.token_gates[token * outputs + output])).x;
      });
    }
    return packed;
  }

  [[nodiscard]] std::vector<float> projection_bias() const {
    std::vector<float> packed(static_cast<size_t>(groups()) * kGruGates * kGruTile);
    for_each_gate([&](int group, int gate, int unit, int64_t output) {
      packed[(group * kGruGates + gate) * kGruTile + unit] =
          input_gate(1, gate, output, model_.projection.bias[output]);
    });
    return packed;
  }

  [[nodiscard]] std::vector<float> candidate_bias(int layer) const {
    std::vector<float> packed(static_cast<size_t>(groups()) * kGruTile);
    for_each_gate([&](int group, int gate, int unit, int64_t output) {
      if (gate == kCandidateGate) packed[group * kGruTile + unit] = model_.recurrent[layer].bias[output];
    });
    return packed;
  }

  [[nodiscard]] std::vector<float> head_weight() const {
    const int inputs = kGruDirections * hidden_;
    std::vector<float> packed(static_cast<size_t>(model_.shape.classes) * groups() * kGruTile);
    for (int64_t row = 0; row < model_.shape.classes; ++row) {
      for (int input = 0; input < inputs; ++input) {
        packed[row * groups() * kGruTile + padded(input)] = model_.head.weight[row * inputs + input];
      }
    }
    return packed;
  }

 private:
  static float scale(int gate) { return gate == kCandidateGate ? 1.0F : 0.5F; }

  [[nodiscard]] int padded(int unit) const { return unit / hidden_ * tiles_ * kGruTile + unit % hidden_; }

  [[nodiscard]] float input_gate(int layer, int gate, int64_t output, float value) const {
    return gate == kCandidateGate ? value : scale(gate) * (value + model_.recurrent[layer].bias[output]);
  }

  /// Calls `visit(group, gate, unit within the group, output of the model's maps)`.
  template <class Visit>
  void for_each_gate(const Visit& visit) const {
    for (int unit = 0; unit < kGruDirections * hidden_; ++unit) {
      for (int gate = 0; gate < kGruGates; ++gate) {
        visit(padded(unit) / kGruTile, gate, padded(unit) % kGruTile,
              (unit / hidden_ * kGruGates + gate) * hidden_ + unit % hidden_);
      }
    }
  }

  const FrozenClassifier& model_;
  int hidden_;
  int tiles_;
};

/// As many sentences as keep every multiprocessor busy for several draws, if memory allows each to have the
/// greatest length.
int chunk_size(const CudaBackend& backend, int groups, int max_length) {
  constexpr size_t kPerMultiprocessor = 128;
  constexpr size_t kMaxBytes = size_t{2} << 30;
  const size_t per_octet =
      (kGruOctet * sizeof(GruGateTile) + sizeof(GruStateTile)) * groups * std::max(max_length, 1);
  const size_t octets = std::min(kMaxBytes, backend.free_memory() / 8) / per_octet;
  return static_cast<int>(std::clamp<size_t>(octets * kGruOctet, kGruOctet,
                                             kPerMultiprocessor * backend.properties().multiProcessorCount));
}

class CudaClassifier final : public ClassifierEngine {
 public:
  CudaClassifier(CudaBackend& backend, const FrozenClassifier& model, const Packer& packer, int max_length)
      : backend_(backend),
        shape_(model.shape),
        tiles_(packer.tiles()),
        groups_(packer.groups()),
        chunk_(chunk_size(backend, groups_, max_length)),
        token_gates_(backend, packer.token_gates()),
        projection_(backend, packer.weights(model.projection)),
        projection_bias_(backend, packer.projection_bias()),
        head_(backend, packer.head_weight()),
        head_bias_(backend, model.head.bias),
        order_(backend, chunk_),
        lengths_(backend, chunk_),
        first_slab_(backend, max_length + 1),
        taken_(backend, size_t{2} * kGruDirections),
        states_(backend, static_cast<size_t>(chunk_) / kGruOctet * max_length * groups_),
        gates_(backend, states_.size() * kGruOctet),
        finals_(backend, static_cast<size_t>(chunk_) * groups_ * kGruTile) {
    for (int layer = 0; layer < 2; ++layer) {
      recurrent_[layer] = {backend, packer.weights(model.recurrent[layer])};
      candidate_bias_[layer] = {backend, packer.candidate_bias(layer)};
    }
    kernels::prepare_gru_recurrence(backend.properties());
    kernels::prepare_gru_projection();
  }

  void classify(const SentenceBatch& batch, int32_t* labels, float* logits) override {
    if (batch.count == 0) return;
    // Equal chunks, so that none is left too small to fill the device.
    const auto size = ceil_div<int64_t>(batch.count, ceil_div<int64_t>(batch.count, chunk_));
    for (int64_t start = 0; start < batch.count; start += size) {
      const auto count = static_cast<int>(std::min(size, batch.count - start));
      classify_chunk({batch.tokens + start * batch.stride, batch.lengths + start, batch.stride, count},
                     labels + start, logits != nullptr ? logits + start * shape_.classes : nullptr);
    }
  }

 private:
  void classify_chunk(const SentenceBatch& batch, int32_t* labels, float* logits) {
    const kernels::GruSchedule schedule{order_.data(), lengths_.data(), first_slab_.data(), taken_.data()};
    const auto recur = [&](int layer, const GruGateTile* gates) {
      kernels::gru_recurrence({.batch = batch,
                               .schedule = schedule,
                               .layer = layer,
                               .tiles = tiles_,
                               .vocabulary = shape_.vocabulary,
                               .weights = recurrent_[layer].data(),
                               .candidate_bias = candidate_bias_[layer].data(),
                               .gates = gates,
                               .states = states_.data(),
                               .finals = finals_.data()},
                              backend_.properties(), backend_.stream());
    };
    kernels::gru_sort(batch, schedule, backend_.stream());
    recur(0, token_gates_.data());
    kernels::gru_projection({.slabs = first_slab_.data() + batch.stride,
                             .sentences = batch.count,
                             .groups = groups_,
                             .weights = projection_.data(),
                             .bias = projection_bias_.data(),
                             .states = states_.data(),
                             .gates = gates_.data()},
                            backend_.properties(), backend_.stream());
    recur(1, gates_.data());
    kernels::gru_head({.batch = batch,
                       .vocabulary = shape_.vocabulary,
                       .classes = shape_.classes,
                       .width = groups_ * kGruTile,
                       .weight = head_.data(),
                       .bias = head_bias_.data(),
                       .finals = finals_.data(),
                       .labels = labels,
                       .logits = logits},
                      backend_.stream());
  }

  CudaBackend& backend_;
  ClassifierShape shape_;
  int tiles_;
  int groups_;
  int chunk_;
  Buffer<GruGateTile> token_gates_;
  Buffer<GruWeightTile> projection_;
  Buffer<float> projection_bias_;
  std::array<Buffer<GruWeightTile>, 2> recurrent_;
  std::array<Buffer<float>, 2> candidate_bias_;
  Buffer<float> head_;
  Buffer<float> head_bias_;
  Buffer<int32_t> order_;
  Buffer<int32_t> lengths_;
  Buffer<int32_t> first_slab_;
  Buffer<int32_t> taken_;
  Buffer<GruStateTile> states_;
  Buffer<GruGateTile> gates_;
  Buffer<__half> finals_;
};

}  // namespace

std::unique_ptr<ClassifierEngine> load_classifier(CudaBackend& backend, const FrozenClassifier& model,
                                                  int max_length) {
  return std::make_unique<CudaClassifier>(backend, model, Packer(model), max_length);
}

}  // namespace throng::cuda

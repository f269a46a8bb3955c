// Classifier inference on the CPU. Sentences are sorted by length and cut into groups; a thread takes a group
// through the whole network, and a sentence leaves the products when it ends.
#include "cpu/gru_classifier.hpp"

#include <omp.h>

#include <algorithm>
#include <limits>

#include "cpu/gru_cell.hpp"

namespace throng::cpu {
namespace {

constexpr int kSortedTogether = 4096;
/// Enough rows to pay for streaming the weights, which outgrow the L2 cache.
constexpr int kMaxGroup = 32;

struct Sentence {
  int64_t index;
  const int32_t* tokens;
  int length;
};

std::array<PackedAffine, kGruDirections> pack_directions(const Affine& map, int hidden, int inputs) {
  const int outputs = kGruGates * hidden;
  return {PackedAffine(map.weight.data(), map.bias.data(), outputs, inputs),
          PackedAffine(&map.weight[map.weight.size() / 2], &map.bias[outputs], outputs, inputs)};
}

class CpuClassifier final : public ClassifierEngine {
 public:
  CpuClassifier(const FrozenClassifier& model, int max_length)
      : shape_(model.shape),
        hidden_(shape_.hidden),
        token_gates_(model.token_gates),
        projection_(pack_directions(model.projection, shape_.hidden, 2 * shape_.hidden)),
        recurrent_{pack_directions(model.recurrent[0], shape_.hidden, shape_.hidden),
                   pack_directions(model.recurrent[1], shape_.hidden, shape_.hidden)},
        head_(model.head.weight.data(), model.head.bias.data(), shape_.classes, 2 * shape_.hidden),
        workspaces_(omp_get_max_threads()) {
    sentences_.reserve(kSortedTogether);
    for (Workspace& work : workspaces_) {
      work.lower.resize(2 * hidden_ * kMaxGroup * max_length);
      work.gates.resize(kMaxGroup * projection_[0].stride());
      work.products.resize(work.gates.size());
      work.states.resize(kMaxGroup * hidden_);
      work.finals.resize(2 * hidden_ * kMaxGroup);
      work.logits.resize(kMaxGroup * head_.stride());
    }
  }

  void classify(const SentenceBatch& batch, int32_t* labels, float* logits) override {
    for (int64_t start = 0; start < batch.count; start += kSortedTogether) {
      sentences_.clear();
      for (int64_t index = start; index < std::min<int64_t>(batch.count, start + kSortedTogether); ++index) {
        if (is_well_formed(batch, index, shape_.vocabulary)) {
          sentences_.push_back({index, batch.tokens + index * batch.stride, batch.lengths[index]});
          continue;
        }
        labels[index] = kMalformedSentence;
        if (logits == nullptr) continue;
        std::fill_n(logits + index * shape_.classes, shape_.classes, std::numeric_limits<float>::quiet_NaN());
      }
      std::ranges::sort(sentences_, std::greater{}, &Sentence::length);
      classify_sorted(labels, logits);
    }
  }

 private:
  struct Workspace {
    std::vector<float> lower;  ///< The first layer's states: [position][kMaxGroup][direction][unit].
    std::vector<float> gates;
    std::vector<float> products;
    std::vector<float> states;
    std::vector<float> finals;
    std::vector<float> logits;
  };

  void classify_sorted(int32_t* labels, float* logits) {
    const auto count = static_cast<int>(sentences_.size());
    const int threads = std::min(static_cast<int>(workspaces_.size()), omp_get_max_threads());
    const int size = std::clamp(ceil_div(count, threads), 1, kMaxGroup);
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (count > size)
    for (int start = 0; start < count; start += size) {
      Workspace& work = workspaces_[omp_get_thread_num()];
      const std::span<const Sentence> group(&sentences_[start], std::min(size, count - start));
      for (int layer = 0; layer < 2; ++layer) {
        for (int direction = 0; direction < kGruDirections; ++direction) sweep(group, layer, direction, work);
      }
      head_.apply(work.finals.data(), static_cast<int>(group.size()), work.logits.data());
      const float* row = work.logits.data();
      for (const Sentence& sentence : group) {
        labels[sentence.index] = static_cast<int32_t>(std::max_element(row, row + shape_.classes) - row);
        if (logits != nullptr) std::copy_n(row, shape_.classes, logits + sentence.index * shape_.classes);
        row += head_.stride();
      }
    }
  }

  /// Going backwards, a sentence joins at its last token; so in both directions the rows in play come first.
  void sweep(std::span<const Sentence> group, int layer, int direction, Workspace& work) const {
    const PackedAffine& recurrent = recurrent_[layer][direction];
    const int longest = group.front().length;
    std::fill_n(work.states.begin(), group.size() * hidden_, 0.0F);
    for (int step = 0; step < longest; ++step) {
      const int position = gru_position(direction, step, longest);
      const auto rows = static_cast<int>(
          std::ranges::count_if(group, [position](const Sentence& one) { return one.length > position; }));
      float* lower = &work.lower[2 * hidden_ * kMaxGroup * position];
      if (layer == 1) projection_[direction].apply(lower, rows, work.gates.data());
      recurrent.apply(work.states.data(), rows, work.products.data());
      for (int64_t row = 0; row < rows; ++row) {
        const int64_t token = group[row].tokens[position];
        const float* gates = layer == 0 ? &token_gates_[(2 * token + direction) * kGruGates * hidden_]
                                        : &work.gates[row * recurrent.stride()];
        float* state = &work.states[row * hidden_];
        apply_gru_gates(shape_.hidden, gates, &work.products[row * recurrent.stride()], state, nullptr);
        if (layer == 0) std::copy_n(state, hidden_, lower + (2 * row + direction) * hidden_);
      }
    }
    for (size_t row = 0; layer == 1 && row < group.size(); ++row) {
      std::copy_n(&work.states[row * hidden_], hidden_, &work.finals[(2 * row + direction) * hidden_]);
    }
  }

  ClassifierShape shape_;
  int64_t hidden_;
  std::vector<float> token_gates_;
  std::array<PackedAffine, kGruDirections> projection_;
  std::array<std::array<PackedAffine, kGruDirections>, 2> recurrent_;
  PackedAffine head_;
  std::vector<Sentence> sentences_;
  std::vector<Workspace> workspaces_;
};

}  // namespace

std::unique_ptr<ClassifierEngine> load_classifier(const FrozenClassifier& model, int max_length) {
  return std::make_unique<CpuClassifier>(model, max_length);
}

}  // namespace throng::cpu

// The GRU recurrence for training, on the CPU. A thread takes one direction of a share of the sentences.
#include "nn/gru_ops.hpp"

#include <omp.h>

#include <algorithm>
#include <numeric>

#include "cpu/backend.hpp"
#include "cpu/gru_cell.hpp"
#include "cpu/gru_classifier.hpp"
#include "cpu/step_ops.hpp"

namespace throng::cpu {
namespace {

int length_of(const GruPass& pass, int sentence) {
  return pass.offsets[sentence + 1] - pass.offsets[sentence];
}

/// Sentences, longest first, and the direction in which to read them.
struct Share {
  int direction;
  std::vector<int> sentences;

  [[nodiscard]] int rows_at(const GruPass& pass, int step) const {
    return static_cast<int>(
        std::ranges::count_if(sentences, [&](int sentence) { return length_of(pass, sentence) > step; }));
  }
};

std::vector<Share> deal_shares(const GruPass& pass) {
  constexpr int kFewestWorthPacking = 8;
  std::vector<int> order(pass.sentences);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater{}, [&](int sentence) { return length_of(pass, sentence); });
  const int hands = std::min(ceil_div(omp_get_max_threads(), kGruDirections),
                             ceil_div(pass.sentences, kFewestWorthPacking));
  std::vector<Share> shares;
  for (int index = 0; index < hands * kGruDirections; ++index) {
    Share& share = shares.emplace_back(Share{index / hands, {}});
    for (int rank = index % hands; rank < pass.sentences; rank += hands)
      share.sentences.push_back(order[rank]);
  }
  return shares;
}

void forward_share(const GruPass& pass, const Share& share) {
  const int64_t hidden = pass.hidden;
  const int64_t width = kGruGates * hidden;
  const PackedAffine recurrent(pass.weight + share.direction * width * hidden,
                               pass.bias + share.direction * width, kGruGates * pass.hidden, pass.hidden);
  std::vector<float> states(share.sentences.size() * hidden);
  std::vector<float> products(share.sentences.size() * recurrent.stride());
  for (int step = 0; step < length_of(pass, share.sentences[0]); ++step) {
    const int rows = share.rows_at(pass, step);
    recurrent.apply(states.data(), rows, products.data());
    for (int row = 0; row < rows; ++row) {
      const int sentence = share.sentences[row];
      const int64_t token =
          pass.offsets[sentence] + gru_position(share.direction, step, length_of(pass, sentence));
      const int64_t at = token * kGruDirections + share.direction;
      apply_gru_gates(pass.hidden, pass.gates + at * width, &products[row * recurrent.stride()],
                      &states[row * hidden], pass.saved + at * kGruSaved * hidden);
      std::copy_n(&states[row * hidden], hidden, pass.states + at * hidden);
    }
  }
  for (size_t row = 0; row < share.sentences.size(); ++row) {
    std::copy_n(&states[row * hidden], hidden,
                pass.finals + (share.sentences[row] * kGruDirections + share.direction) * hidden);
  }
}

void backward_share(const GruPass& pass, const GruGradients& gradients, const Share& share) {
  const int64_t hidden = pass.hidden;
  const int64_t width = kGruGates * hidden;
  const PackedAffine transposed(pass.weight + share.direction * width * hidden, nullptr, pass.hidden,
                                kGruGates * pass.hidden, PackedAffine::Layout::kInputsByOutputs);
  std::vector<float> carried(share.sentences.size() * hidden);
  std::vector<float> products(share.sentences.size() * width);
  std::vector<float> through_products(share.sentences.size() * transposed.stride());
  for (size_t row = 0; gradients.finals != nullptr && row < share.sentences.size(); ++row) {
    std::copy_n(gradients.finals + (share.sentences[row] * kGruDirections + share.direction) * hidden, hidden,
                &carried[row * hidden]);
  }
  for (int step = length_of(pass, share.sentences[0]) - 1; step >= 0; --step) {
    const int rows = share.rows_at(pass, step);
    for (int row = 0; row < rows; ++row) {
      const GruStepGradient token(pass, gradients, share.sentences[row], share.direction, step);
      float* carry = &carried[row * hidden];
      const float* extra = &through_products[row * transposed.stride()];
      for (int unit = 0; unit < hidden; ++unit)
        carry[unit] = token.through_gates(unit, carry[unit] + extra[unit]);
      std::copy_n(token.products(), width, &products[row * width]);
    }
    if (step > 0) transposed.apply(products.data(), rows, through_products.data());
  }
}

class CpuGruOps final : public GruOps {
 public:
  std::unique_ptr<ClassifierEngine> load(const FrozenClassifier& model, int max_length) override {
    return load_classifier(model, max_length);
  }

  void forward(const GruPass& pass) override {
    const std::vector<Share> shares = deal_shares(pass);
#pragma omp parallel for
    for (const Share& share : shares) forward_share(pass, share);
  }

  void backward(const GruPass& pass, const GruGradients& gradients) override {
    const std::vector<Share> shares = deal_shares(pass);
#pragma omp parallel for
    for (const Share& share : shares) backward_share(pass, gradients, share);
  }

  StepOps& steps() override { return *steps_; }

 private:
  std::unique_ptr<StepOps> steps_ = make_step_ops();
};

}  // namespace

std::unique_ptr<GruOps> make_gru_ops() { return std::make_unique<CpuGruOps>(); }

}  // namespace throng::cpu

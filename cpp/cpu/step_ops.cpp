#include "cpu/step_ops.hpp"

#include "cpu/rows.hpp"
#include "cpu/sequicity.hpp"
#include "cpu/serial_team.hpp"
#include "nn/attentive_ops.hpp"

namespace throng::cpu {
namespace {

/// Calls `body(sentence, row)` for each of a decoder's rows. One thread takes all those of a sentence, in
/// order.
template <class Body>
void for_each_decoder_row(const Pairing& pairing, const Body& body) {
  const Steps& steps = pairing.steps;
  for_each_row(steps.sentences(0), steps.count * pairing.pairs.cols * pairing.rows.cols, [&](int64_t index) {
    const auto sentence = static_cast<int>(index);
    for (int step = 0; sentence < steps.sentences(step); ++step) body(sentence, steps.row(step, sentence));
  });
}

void add_scaled(float factor, const float* from, float* to, int64_t count) {
  write_row(to, count, true, [=](int i) { return factor * from[i]; });
}

template <class Body>
[[gnu::flatten]] void run_flat(const Body& body, int sentence) {
  body(sentence);
}

/// Sentences differ in length, so each thread takes the next when it is free.
template <class Body>
void for_each_sentence(int count, const Body& body) {
#pragma omp parallel for schedule(dynamic)
  for (int sentence = 0; sentence < count; ++sentence) run_flat(body, sentence);
}

class CpuStepOps final : public StepOps {
 public:
  void gru_step(const GruStep& step) override {
    for_each_row(step.after.rows, step.saved.cols, [&](int64_t row) {
#pragma omp simd
      for (int64_t unit = 0; unit < step.after.cols; ++unit) step.advance(row, unit);
    });
  }

  void gru_step_backward(const GruStep& step, const GruStepGradients& gradients) override {
    for_each_row(step.after.rows, step.saved.cols, [&](int64_t row) {
#pragma omp simd
      for (int64_t unit = 0; unit < step.after.cols; ++unit) gradients.retreat(step, row, unit);
    });
  }

  void dot_pairs(const Pairing& pairing) override {
    for_each_decoder_row(pairing, [&](int sentence, int64_t row) {
      const float* const query = pairing.rows.row(row);
      std::fill_n(pairing.pairs.row(row), pairing.pairs.cols, 0.0F);
      for (int position = 0; position < pairing.length(sentence); ++position) {
        const float* const key = pairing.source(sentence, position);
        pairing.pairs.row(row)[position] =
            sum_row(pairing.rows.cols, [=](int i) { return query[i] * key[i]; });
      }
    });
  }

  void add_to_rows(const Pairing& pairing) override {
    for_each_decoder_row(pairing, [&](int sentence, int64_t row) {
      for (int position = 0; position < pairing.length(sentence); ++position) {
        add_scaled(pairing.pairs.row(row)[position], pairing.source(sentence, position),
                   pairing.rows.row(row), pairing.rows.cols);
      }
    });
  }

  void add_to_sources(const Pairing& pairing) override {
    for_each_decoder_row(pairing, [&](int sentence, int64_t row) {
      for (int position = 0; position < pairing.length(sentence); ++position) {
        add_scaled(pairing.pairs.row(row)[position], pairing.rows.row(row),
                   pairing.source(sentence, position), pairing.rows.cols);
      }
    });
  }

  void softmax_pairs(const Pairing& pairing, const Tensor& scores) override {
    for_each_decoder_row(pairing, [&](int sentence, int64_t row) {
      const int length = pairing.length(sentence);
      const float* const given = scores.row(row);
      const float largest = max_row(given, length);
      const auto raised = [=](int i) { return fast_exp(given[i] - largest); };
      const float total = sum_row(length, raised);
      std::fill_n(pairing.pairs.row(row), pairing.pairs.cols, 0.0F);
      write_row(pairing.pairs.row(row), length, false, [=](int i) { return raised(i) / total; });
    });
  }

  void softmax_pairs_backward(const Pairing& pairing, const Tensor& gradient) override {
    for_each_row(gradient.rows, gradient.cols, [&](int64_t row) {
      const float* const shares = pairing.pairs.row(row);
      float* const values = gradient.row(row);
      const float mean = sum_row(gradient.cols, [=](int i) { return shares[i] * values[i]; });
      write_row(values, gradient.cols, false, [=](int i) { return shares[i] * (values[i] - mean); });
    });
  }

  void best_columns(const Tensor& scores, int32_t* columns) override {
    for_each_row(scores.rows, scores.cols, [&](int64_t row) {
      const float* const values = scores.row(row);
      const float largest = max_row(values, scores.cols);
      columns[row] = largest > -INFINITY
                         ? static_cast<int32_t>(std::find(values, values + scores.cols, largest) - values)
                         : 0;
    });
  }

  void attentive_gru(const AttentivePass& pass) override {
    for_each_sentence(pass.sentences, [&](int sentence) { pass.forward(SerialTeam{}, sentence); });
  }

  void attentive_gru_backward(const AttentivePass& pass) override {
    for_each_sentence(pass.sentences, [&](int sentence) { pass.backward(SerialTeam{}, sentence); });
  }

  void copy_loss(const CopyLoss& loss) override {
    for_each_sentence(loss.sentences, [&](int sentence) { loss.run(SerialTeam{}, sentence); });
  }

  SequicityOps& sequicity() override { return *sequicity_; }

 private:
  std::unique_ptr<SequicityOps> sequicity_ = make_sequicity_ops();
};

}  // namespace

std::unique_ptr<StepOps> make_step_ops() { return std::make_unique<CpuStepOps>(); }

}  // namespace throng::cpu

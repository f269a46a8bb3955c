// Training a GRU that attends as it goes, and a loss for decoders that copy. nn/attentive_layers.hpp checks
// shapes and puts these on a tape. Sentences lie end to end, and tensors are fp32 and in device memory.
//
// Each is written once, for a team that works on one sentence: a thread of the CPU (cpu/serial_team.hpp), or
// a block of a GPU. When one of a team's calls returns, all its members see the results.
//
//   each(count, body)                 body(i) for every i
//   sum(count, term), max(count, term)
//   dots(rows, cols, term, done)      done(row, the sum of term(row, col) over the columns)
//   add_columns(rows, cols, term, to) to[col] += the sum of term(row, col) over the rows
#pragma once

#include "nn/step_ops.hpp"

namespace throng {

THRONG_HD float fast_tanh(float x) { return evaluate_activation(Activation::kTanh, x).value; }

/// Turns scores into their softmax.
template <class Team>
THRONG_HD void normalise_scores(const Team& team, float* scores, int count) {
  const float largest = team.max(count, [=](int j) { return scores[j]; });
  const float total = team.sum(count, [=](int j) { return scores[j] = fast_exp(scores[j] - largest); });
  team.each(count, [=](int j) { scores[j] /= total; });
}

/// Rows that a sentence attends to or copies from, with their gradients.
struct SourceRows {
  const int32_t* offsets = nullptr;  ///< Sentence `i` has the rows from offsets[i] up to offsets[i + 1].
  Tensor keys;
  Tensor values = {};              ///< For attention.
  const int32_t* words = nullptr;  ///< For copying: the word that each row stands for.
  Tensor dkeys = {};               ///< This and the next two are added to.
  Tensor dvalues = {};
  Tensor dvector = {};  ///< Each row's term in the gradient of the attention's vector.

  [[nodiscard]] THRONG_HD int length(int sentence) const { return offsets[sentence + 1] - offsets[sentence]; }
  [[nodiscard]] THRONG_HD float* of(int sentence, const Tensor& tensor) const {
    return tensor.row(offsets[sentence]);
  }
};

/// Before each step, the state h gives a query q for each source, whose context is the mean of its values
/// under softmax(vector . tanh(q + key)) (Bahdanau et al., 2015). The contexts then add to the input gates.
struct AttentivePass {
  static constexpr int kMostSources = 3;

  const int32_t* offsets = nullptr;
  int sentences = 0;
  int hidden = 0;
  int source_count = 0;
  int longest = 0;  ///< Of all the sources.
  SourceRows sources[kMostSources];
  Tensor gates;
  Tensor initial;
  Tensor recurrent;  ///< [hidden][the three products, then the queries]
  Tensor bias;
  Tensor context;  ///< [source][hidden][gate][unit]
  Tensor vectors;  ///< [source][hidden]
  Tensor outputs;  ///< [row][the state, then the contexts]
  Tensor products;
  Tensor saved;
  Tensor shares;      ///< [row][source][longest]
  Tensor full_gates;  ///< With the contexts' part. The backward pass overwrites them with their gradient.

  Tensor doutputs;  ///< Given, and then spoilt.
  Tensor dproducts;
  Tensor dinitial;
  Tensor previous;  ///< Receives the state before each row.
  Tensor dscores;   ///< Scratch memory: [sentence][longest].

  template <class Team>
  THRONG_HD void forward(const Team& team, int sentence) const {
    const int units = hidden;
    const int width = static_cast<int>(products.cols);
    const int gate_width = static_cast<int>(gates.cols);
    for (int row = offsets[sentence]; row < offsets[sentence + 1]; ++row) {
      const GruStep step = step_at(sentence, row, products);
      const float* const state = step.before.row(0);
      const float* const given = gates.row(row);
      const float* const biases = bias.row(0);
      const float* const by_state = recurrent.row(0);
      const float* const by_context = context.row(0);
      float* const product = products.row(row);
      float* const full = full_gates.row(row);
      const float* const seen = outputs.row(row) + units;
      team.each(width, [=](int i) { product[i] = biases[i]; });
      team.each(gate_width, [=](int i) { full[i] = given[i]; });
      team.add_columns(
          units, width, [=](int i, int o) { return state[i] * by_state[i * width + o]; }, product);
      for (int source = 0; source < source_count; ++source) attend(team, sentence, row, source);
      team.add_columns(
          source_count * units, gate_width,
          [=](int i, int o) { return seen[i] * by_context[i * gate_width + o]; }, full);
      team.each(units, [=](int unit) { step.advance(0, unit); });
    }
  }

  template <class Team>
  THRONG_HD void backward(const Team& team, int sentence) const {
    const int units = hidden;
    const int width = static_cast<int>(products.cols);
    const int gate_width = static_cast<int>(gates.cols);
    float* const carried = dinitial.row(sentence);
    team.each(units, [=](int unit) { carried[unit] = 0; });
    for (int row = offsets[sentence + 1] - 1; row >= offsets[sentence]; --row) {
      const GruStep step = step_at(sentence, row, dproducts);
      const GruStepGradients gradients{state_of(doutputs, row), full_gates.slice_rows(row, 1),
                                       dinitial.slice_rows(sentence, 1), previous.slice_rows(row, 1)};
      const float* const by_state = recurrent.row(0);
      const float* const by_context = context.row(0);
      const float* const dgates = full_gates.row(row);
      const float* const dproduct = dproducts.row(row);
      float* const doutput = doutputs.row(row);
      team.each(units, [=](int unit) {
        doutput[unit] += carried[unit];
        carried[unit] = 0;
        gradients.retreat(step, 0, unit);
      });
      team.dots(
          source_count * units, gate_width,
          [=](int i, int o) { return by_context[i * gate_width + o] * dgates[o]; },
          [=](int i, float sum) { doutput[units + i] += sum; });
      for (int source = 0; source < source_count; ++source) attend_backward(team, sentence, row, source);
      team.dots(
          units, width, [=](int i, int o) { return by_state[i * width + o] * dproduct[o]; },
          [=](int i, float sum) { carried[i] += sum; });
    }
  }

 private:
  [[nodiscard]] THRONG_HD Tensor state_of(const Tensor& all, int row) const {
    return Tensor::of(all.row(row), 1, hidden);
  }
  [[nodiscard]] THRONG_HD GruStep step_at(int sentence, int row, const Tensor& all_products) const {
    return {full_gates.slice_rows(row, 1), all_products.slice_rows(row, 1),
            row == offsets[sentence] ? state_of(initial, sentence) : state_of(outputs, row - 1),
            state_of(outputs, row), saved.slice_rows(row, 1)};
  }
  /// In a row laid out as `products`.
  [[nodiscard]] THRONG_HD int query_at(int source) const {
    return static_cast<int>(gates.cols) + source * hidden;
  }

  template <class Team>
  THRONG_HD void attend(const Team& team, int sentence, int row, int source) const {
    const SourceRows& rows = sources[source];
    const int units = hidden;
    const int length = rows.length(sentence);
    const float* const keys = rows.of(sentence, rows.keys);
    const float* const values = rows.of(sentence, rows.values);
    const float* const query = products.row(row) + query_at(source);
    const float* const vector = vectors.row(source);
    float* const share = shares.row(row) + source * longest;
    float* const seen = outputs.row(row) + (1 + source) * units;
    team.dots(
        length, units, [=](int j, int i) { return vector[i] * fast_tanh(query[i] + keys[j * units + i]); },
        [=](int j, float score) { share[j] = score; });
    normalise_scores(team, share, length);
    team.each(units, [=](int i) { seen[i] = 0; });
    team.add_columns(
        length, units, [=](int j, int i) { return share[j] * values[j * units + i]; }, seen);
  }

  template <class Team>
  THRONG_HD void attend_backward(const Team& team, int sentence, int row, int source) const {
    const SourceRows& rows = sources[source];
    const int units = hidden;
    const int length = rows.length(sentence);
    const float* const keys = rows.of(sentence, rows.keys);
    const float* const values = rows.of(sentence, rows.values);
    const float* const query = products.row(row) + query_at(source);
    const float* const vector = vectors.row(source);
    const float* const share = shares.row(row) + source * longest;
    const float* const dseen = doutputs.row(row) + (1 + source) * units;
    float* const dkeys = rows.of(sentence, rows.dkeys);
    float* const dvalues = rows.of(sentence, rows.dvalues);
    float* const dvector = rows.of(sentence, rows.dvector);
    float* const dquery = dproducts.row(row) + query_at(source);
    float* const dscore = dscores.row(sentence);
    team.dots(
        length, units, [=](int j, int i) { return dseen[i] * values[j * units + i]; },
        [=](int j, float sum) { dscore[j] = sum; });
    const float mean = team.sum(length, [=](int j) { return share[j] * dscore[j]; });
    team.each(length, [=](int j) { dscore[j] = share[j] * (dscore[j] - mean); });
    team.each(units, [=](int i) { dquery[i] = 0; });
    const auto through_key = [=](int j, int i) {
      const int at = j * units + i;
      const float bent = fast_tanh(query[i] + keys[at]);
      const float gradient = dscore[j] * vector[i] * (1.0F - bent * bent);
      dvalues[at] += share[j] * dseen[i];
      dvector[at] += dscore[j] * bent;
      dkeys[at] += gradient;
      return gradient;
    };
    team.add_columns(length, units, through_key, dquery);
  }
};

/// One softmax covers a row's logits and the scores key . state of its sources' rows. A word's probability is
/// that of its logit plus those of the rows that stand for it (Gu et al., 2016).
struct CopyLoss {
  static constexpr int kSources = 2;

  const int32_t* offsets = nullptr;
  int sentences = 0;
  SourceRows sources[kSources];
  Tensor logits;
  Tensor states;
  const int32_t* targets = nullptr;
  const float* weights = nullptr;
  float* losses = nullptr;
  Tensor scores;        ///< Scratch memory: [sentence][the rows of both sources].
  Tensor dlogits = {};  ///< Overwritten. If it is absent, there are no gradients.
  Tensor dstates = {};  ///< Added to.

  template <class Team>
  THRONG_HD void run(const Team& team, int sentence) const {
    for (int row = offsets[sentence]; row < offsets[sentence + 1]; ++row) run_row(team, sentence, row);
  }

 private:
  template <class Team>
  THRONG_HD void run_row(const Team& team, int sentence, int row) const {
    const int units = static_cast<int>(states.cols);
    const int words = static_cast<int>(logits.cols);
    const int split = sources[0].length(sentence);
    const int length = split + sources[1].length(sentence);
    const int32_t* const early = sources[0].words + sources[0].offsets[sentence];
    const int32_t* const late = sources[1].words + sources[1].offsets[sentence];
    const int32_t target = targets[row];
    const float* const state = states.row(row);
    const float* const logit = logits.row(row);
    float* const score = scores.row(sentence);
    for (int source = 0; source < kSources; ++source) {
      const float* const keys = sources[source].of(sentence, sources[source].keys);
      team.dots(
          sources[source].length(sentence), units,
          [=](int j, int i) { return state[i] * keys[j * units + i]; },
          [=](int j, float sum) { score[source * split + j] = sum; });
    }
    const auto if_right = [=](int j) {
      return (j < split ? early[j] : late[j - split]) == target ? score[j] : -INFINITY;
    };
    // The right word's terms have a scale of their own, so that an unlikely one does not round to zero.
    const float top = fmaxf(team.max(words, [=](int w) { return logit[w]; }),
                            team.max(length, [=](int j) { return score[j]; }));
    const float right_top = fmaxf(logit[target], team.max(length, if_right));
    const auto raised = [](float x) { return fast_exp(x < -100.0F ? -100.0F : x); };
    const float generated = raised(logit[target] - right_top);
    const float right = generated + team.sum(length, [=](int j) { return raised(if_right(j) - right_top); });
    const float total = team.sum(words, [=](int w) { return fast_exp(logit[w] - top); }) +
                        team.sum(length, [=](int j) { return fast_exp(score[j] - top); });
    team.each(1, [&](int) { losses[row] = top - right_top + logf(total / right); });
    if (!dlogits) return;

    const float up = weights[row] / total;
    const float down = weights[row] / right;
    float* const dlogit = dlogits.row(row);
    team.each(words, [=](int w) {
      dlogit[w] = up * fast_exp(logit[w] - top) - (w == target ? down * generated : 0.0F);
    });
    team.each(length, [=](int j) {
      score[j] = up * fast_exp(score[j] - top) - down * raised(if_right(j) - right_top);
    });
    for (int source = 0; source < kSources; ++source) {
      const float* const keys = sources[source].of(sentence, sources[source].keys);
      const float* const dscore = score + source * split;
      float* const dkeys = sources[source].of(sentence, sources[source].dkeys);
      const auto through_key = [=](int j, int i) {
        dkeys[j * units + i] += dscore[j] * state[i];
        return dscore[j] * keys[j * units + i];
      };
      team.add_columns(sources[source].length(sentence), units, through_key, dstates.row(row));
    }
  }
};

}  // namespace throng

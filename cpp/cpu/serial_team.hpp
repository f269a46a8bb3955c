// A team of one thread, whose loops are vectorised. nn/attentive_ops.hpp says what a team does.
#pragma once

#include <cmath>

namespace throng::cpu {

struct SerialTeam {
  static constexpr int kLanes = 8;

  template <class Body>
  static void each(int count, const Body& body) {
    const Body local = body;  // A copy cannot alias what the body writes.
#pragma omp simd
    for (int i = 0; i < count; ++i) local(i);
  }

  template <class Term>
  static float sum(int count, const Term& term) {
    return reduce(count, 0.0F, term, [](float a, float b) { return a + b; });
  }

  template <class Term>
  static float max(int count, const Term& term) {
    return reduce(count, -INFINITY, term, [](float a, float b) { return a > b ? a : b; });
  }

  template <class Term, class Done>
  static void dots(int rows, int cols, const Term& term, const Done& done) {
    for (int row = 0; row < rows; ++row) done(row, sum(cols, [=](int col) { return term(row, col); }));
  }

  template <class Term>
  static void add_columns(int rows, int cols, const Term& term, float* to) {
    int row = 0;
    for (; row + 4 <= rows; row += 4) {
      each(cols, [=](int col) {
        to[col] += (term(row, col) + term(row + 1, col)) + (term(row + 2, col) + term(row + 3, col));
      });
    }
    for (; row < rows; ++row) each(cols, [=](int col) { to[col] += term(row, col); });
  }

 private:
  /// OpenMP's own reductions end in a chain through memory, which is most of the time of a short one.
  template <class Term, class Join>
  static float reduce(int count, float identity, const Term& term, const Join& join) {
    const Term local = term;
    float parts[kLanes] = {identity, identity, identity, identity, identity, identity, identity, identity};
    int i = 0;
    for (; i + kLanes <= count; i += kLanes) {
#pragma omp simd
      for (int lane = 0; lane < kLanes; ++lane) parts[lane] = join(parts[lane], local(i + lane));
    }
    float result = join(join(join(parts[0], parts[4]), join(parts[2], parts[6])),
                        join(join(parts[1], parts[5]), join(parts[3], parts[7])));
    for (; i < count; ++i) result = join(result, local(i));
    return result;
  }
};

}  // namespace throng::cpu

// A classifier's weights, and their names in a file: those of a PyTorch module whose members `embedding`,
// `gru` and `head` are an `nn.Embedding`, an `nn.GRU` and an `nn.Linear`.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "nn/gru_ops.hpp"

namespace throng {

struct ClassifierWeights {
  /// The outputs of both maps are ordered [direction][gate][unit].
  struct Layer {
    Affine input;
    Affine recurrent;
  };

  ClassifierShape shape;
  std::vector<float> embedding;
  std::array<Layer, 2> layers;
  Affine head;

  /// PyTorch's initial distributions, but with small embeddings and each gate's recurrent block orthogonal.
  static ClassifierWeights random(const ClassifierShape& shape, uint64_t seed);
  static ClassifierWeights read(const ClassifierShape& shape, const TensorFile& file);
  [[nodiscard]] TensorFile write() const;
  [[nodiscard]] FrozenClassifier freeze() const;
};

/// Refuses tokens and labels that `shape` has no room for, and returns the greatest length.
int check_sentences(const ClassifierShape& shape, std::span<const LabelledSentence> sentences);

}  // namespace throng

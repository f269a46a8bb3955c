#pragma once

#include <string>
#include <utility>
#include <vector>

#include "text/vocabulary.hpp"

namespace throng {

/// Cosine similarity to a fixed set of documents, with raw counts and idf = ln((1 + N) / (1 + df)) + 1.
class TfIdf {
 public:
  /// Word ids in order, with weights of unit length.
  using Vector = std::vector<std::pair<int, double>>;

  explicit TfIdf(const std::vector<std::string>& documents);

  /// Words that no document has are left out.
  [[nodiscard]] Vector vector_of(const std::string& text) const;
  /// The cosine with each document.
  [[nodiscard]] std::vector<double> similarities(const Vector& query) const;

 private:
  size_t document_count_;
  Vocabulary words_;
  std::vector<double> idf_;
  std::vector<Vector> documents_with_;  ///< For each word, the documents that have it and its weight there.
};

}  // namespace throng

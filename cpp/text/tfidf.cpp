#include "text/tfidf.hpp"

#include <cmath>
#include <map>
#include <set>

#include "text/words.hpp"

namespace throng {

TfIdf::TfIdf(const std::vector<std::string>& documents) : document_count_(documents.size()) {
  std::map<int, double> frequency;
  for (const std::string& document : documents) {
    std::set<int> present;
    for (const std::string& word : counted_words(document)) present.insert(words_.add(word));
    for (const int word : present) ++frequency[word];
  }
  for (const auto& [word, count] : frequency) {
    idf_.push_back(std::log((1.0 + static_cast<double>(document_count_)) / (1.0 + count)) + 1.0);
  }
  documents_with_.resize(idf_.size());
  for (size_t i = 0; i < document_count_; ++i) {
    for (const auto& [word, weight] : vector_of(documents[i])) documents_with_[word].emplace_back(i, weight);
  }
}

TfIdf::Vector TfIdf::vector_of(const std::string& text) const {
  std::map<int, double> weights;
  for (const std::string& word : counted_words(text)) {
    if (const int id = words_.find(word); id != Vocabulary::kAbsent) weights[id] += idf_[id];
  }
  double squares = 0;
  for (const auto& [word, weight] : weights) squares += weight * weight;
  Vector vector;
  for (const auto& [word, weight] : weights) vector.emplace_back(word, weight / std::sqrt(squares));
  return vector;
}

std::vector<double> TfIdf::similarities(const Vector& query) const {
  std::vector<double> cosines(document_count_);
  for (const auto& [word, weight] : query) {
    for (const auto& [document, other] : documents_with_[word]) cosines[document] += weight * other;
  }
  return cosines;
}

}  // namespace throng

#include "experiments/tune_corpus.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "data/json.hpp"
#include "data/lines.hpp"

namespace throng {
namespace {

constexpr double kLargestWeight = 1e6;

TuningText parse_line(const std::string& line, const std::string& origin) {
  const Json json = parse_json(line, origin);
  const bool pair = json.contains("prompt") || json.contains("completion");
  require(json.contains("text") != pair, R"({} needs either "text", or "prompt" and "completion")", origin);
  const auto text = [&](const char* key) {
    require(json.contains(key) && json[key].is_string(), "{} needs a string named \"{}\"", origin, key);
    return json[key].get<std::string>();
  };
  const Json weight = json.value("weight", Json(1));
  require(weight.is_number() && weight >= 0 && weight <= kLargestWeight,
          "{}: the weight is {}, and a number from 0 to {} is needed", origin, weight.dump(), kLargestWeight);
  return {origin, pair ? text("prompt") : "", text(pair ? "completion" : "text"), weight.get<float>()};
}

}  // namespace

std::vector<TuningText> read_tuning_texts(const Path& path) {
  std::vector<TuningText> texts;
  for (const auto& [text, origin] : read_lines(path)) texts.push_back(parse_line(text, origin));
  require(!texts.empty(), "{} holds no text", path.string());
  return texts;
}

void TuningSequences::add(const TuningText& text, const BpeTokenizer& tokenizer,
                          const TuningEncoding& encoding) {
  std::vector<int32_t> ids = tokenizer.encode(text.prompt);
  std::vector<float> all_weights(ids.size());
  for (const int32_t id : tokenizer.encode(text.completion)) ids.push_back(id);
  if (encoding.end_token >= 0) ids.push_back(encoding.end_token);
  all_weights.resize(ids.size(), text.weight);

  const int64_t length = std::ssize(ids);
  int64_t first = 0;
  if (length > encoding.max_tokens) {
    require(encoding.long_texts != LongTexts::kRefuse, "{} has {} tokens, and the limit is {}", text.origin,
            length, encoding.max_tokens);
    ++long_texts;
    if (encoding.long_texts == LongTexts::kKeepEnd) first = length - encoding.max_tokens;
  }
  const int64_t before = size();
  // Pieces overlap by one token, from which the next piece predicts its first new one.
  for (; first + 1 < length; first += encoding.max_tokens - 1) {
    const int64_t end = std::min(length, first + encoding.max_tokens);
    std::vector<float> piece(all_weights.begin() + first, all_weights.begin() + end);
    piece.front() = 0;
    if (*std::ranges::max_element(piece) == 0) continue;
    tokens.emplace_back(ids.begin() + first, ids.begin() + end);
    weights.push_back(std::move(piece));
  }
  if (size() == before) ++empty_texts;
}

std::string TuningSequences::fingerprint() const {
  std::string digests;
  for (int64_t i = 0; i < size(); ++i)
    digests += sha256(bytes_of(std::span(tokens[i]))) + sha256(bytes_of(std::span(weights[i])));
  return sha256(digests);
}

}  // namespace throng

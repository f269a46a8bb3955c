#include "nn/decode/staging.hpp"

#include <algorithm>

namespace throng::decode {

template <class T>
T* Staging::fill(Buffer<T>& buffer, const std::vector<T>& values) {
  if (buffer.size() < values.size()) buffer = Buffer<T>(backend_, values.size() + values.size() / 2);
  buffer.upload(values);
  return buffer.data();
}

GenerationBatch Staging::upload(std::span<const HostRequest> requests, int positions) {
  std::vector<GenerationRequest> plain;
  size_t stride = 1;
  size_t forced_stride = 0;
  for (const HostRequest& given : requests) {
    size_t longest = given.prompt.size() + given.forced.size();
    int64_t forced = 0;
    for (const GenerationStage& stage : given.request.stages) {
      longest += std::max(stage.max_new, 0);
      forced += stage.forced;
    }
    require(forced == std::ssize(given.forced), "request {}: its stages force {} tokens, and {} are given",
            plain.size(), forced, given.forced.size());
    plain.emplace_back(given.request).length = static_cast<int32_t>(given.prompt.size());
    stride = std::max({stride, given.prompt.size(), std::min<size_t>(longest, positions)});
    forced_stride = std::max(forced_stride, given.forced.size());
  }
  const auto table = [&](std::vector<int32_t> HostRequest::*member, size_t width) {
    std::vector<int32_t> rows(requests.size() * width);
    for (size_t i = 0; i < requests.size(); ++i)
      std::ranges::copy(requests[i].*member, rows.data() + i * width);
    return rows;
  };
  batch_ = {.count = static_cast<int32_t>(plain.size()),
            .requests = fill(requests_, plain),
            .results = fill(results_, std::vector<GenerationResult>(plain.size())),
            .tokens = fill(tokens_, table(&HostRequest::prompt, stride)),
            .stride = static_cast<int32_t>(stride),
            .log_probs = fill(log_probs_, std::vector<float>(plain.size() * stride)),
            .forced = fill(forced_, table(&HostRequest::forced, forced_stride)),
            .forced_stride = static_cast<int32_t>(forced_stride)};
  return batch_;
}

std::vector<HostResult> Staging::download() const {
  const size_t stride = batch_.stride;
  const std::vector<int32_t> tokens = tokens_.download(0, batch_.count * stride);
  const std::vector<float> log_probs = log_probs_.download(0, tokens.size());
  std::vector<HostResult> found;
  for (const GenerationResult& result : results_.download(0, batch_.count)) {
    const int32_t* row = tokens.data() + found.size() * stride;
    const float* scores = log_probs.data() + found.size() * stride;
    found.push_back({result, {row, row + result.length}, {scores, scores + result.length}});
  }
  return found;
}

}  // namespace throng::decode

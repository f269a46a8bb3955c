#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "data/json.hpp"
#include "experiments/assessment.hpp"

int main() {
  throng::AssessmentRequest request;
  request.task = "sample";
  request.policy = "rule";
  const throng::Assessment result = throng::assess(throng::make_backend(throng::Device::kAuto), request);
  fmt::print("{}", result.tables);
  return throng::parse_json(result.json, "the result")["success"]["formal"] > 90 ? 0 : 1;
}

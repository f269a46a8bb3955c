#include "core/tensor.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace throng {
namespace {

/// Calls `visit(address, first element, count)` for each contiguous run of the tensor.
template <class Visit>
void for_each_run(const Tensor& tensor, Visit visit) {
  if (tensor.size() == 0) return;
  const int64_t rows_a_run = tensor.stride == tensor.cols ? tensor.rows : 1;
  for (int64_t row = 0; row < tensor.rows; row += rows_a_run)
    visit(tensor.address(row, 0), row * tensor.cols, rows_a_run * tensor.cols);
}

template <class T>
void upload_elements(Backend& backend, const Tensor& to, const T* values) {
  for_each_run(to, [&](void* address, int64_t first, int64_t count) {
    backend.upload(address, values + first, count * sizeof(T));
  });
}

template <class T>
std::vector<T> download_elements(Backend& backend, const Tensor& from) {
  std::vector<T> values(from.size());
  for_each_run(from, [&](const void* address, int64_t first, int64_t count) {
    backend.download(values.data() + first, address, count * sizeof(T));
  });
  return values;
}

}  // namespace

DType choose_dtype(const std::string& name, Device device) {
  if (name == "auto") return device == Device::kCuda ? DType::kBf16 : DType::kF32;
  if (name == "fp32") return DType::kF32;
  require(name == "bf16", "the precision \"{}\" is unknown: use auto, fp32 or bf16", name);
  require(device == Device::kCuda, "bf16 needs a GPU: the CPU backend computes in fp32");
  return DType::kBf16;
}

void require_shape(const Tensor& tensor, int64_t rows, int64_t cols, const char* what) {
  require(tensor.rows == rows && tensor.cols == cols, "{} has the shape [{}, {}], and [{}, {}] is needed",
          what, tensor.rows, tensor.cols, rows, cols);
}

void upload_floats(Backend& backend, const Tensor& to, std::span<const float> values) {
  require(std::ssize(values) == to.size(), "{} values cannot fill a tensor of the shape [{}, {}]",
          values.size(), to.rows, to.cols);
  if (to.dtype == DType::kF32) return upload_elements(backend, to, values.data());
  std::vector<uint16_t> rounded(values.size());
  std::transform(values.begin(), values.end(), rounded.begin(), to_bf16);
  upload_elements(backend, to, rounded.data());
}

std::vector<float> download_floats(Backend& backend, const Tensor& from) {
  if (from.dtype == DType::kF32) return download_elements<float>(backend, from);
  const auto rounded = download_elements<uint16_t>(backend, from);
  std::vector<float> values(rounded.size());
  std::transform(rounded.begin(), rounded.end(), values.begin(), from_bf16);
  return values;
}

}  // namespace throng

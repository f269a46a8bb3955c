#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "core/backend.hpp"
#include "core/error.hpp"

namespace throng {

/// An array on a backend's device, zeroed when made. The backend must outlive it.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  Buffer(Backend& backend, size_t size)
      : memory_(static_cast<T*>(backend.allocate(size * sizeof(T))), Release{&backend}), size_(size) {
    zero();
  }
  Buffer(Backend& backend, std::span<const T> values) : Buffer(backend, values.size()) { upload(values); }

  [[nodiscard]] T* data() const { return memory_.get(); }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] size_t bytes() const { return size_ * sizeof(T); }

  void zero() {
    if (size_ > 0) backend().zero(data(), bytes());
  }

  void upload(std::span<const T> values, size_t offset = 0) {
    check_range(offset, values.size());
    if (!values.empty()) backend().upload(data() + offset, values.data(), values.size_bytes());
  }

  [[nodiscard]] std::vector<T> download() const { return download(0, size_); }
  [[nodiscard]] std::vector<T> download(size_t offset, size_t count) const {
    check_range(offset, count);
    std::vector<T> values(count);
    if (count > 0) backend().download(values.data(), data() + offset, count * sizeof(T));
    return values;
  }

 private:
  struct Release {
    Backend* backend;
    void operator()(T* memory) const { backend->release(memory); }
  };

  [[nodiscard]] Backend& backend() const { return *memory_.get_deleter().backend; }
  void check_range(size_t offset, size_t count) const {
    require(offset + count <= size_, "elements {} to {} lie outside a buffer of {}", offset, offset + count,
            size_);
  }

  std::unique_ptr<T, Release> memory_{nullptr, Release{nullptr}};
  size_t size_ = 0;
};

}  // namespace throng

#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "data/files.hpp"

namespace throng {

using Shape = std::vector<int64_t>;

/// The contents of a safetensors file, in host memory.
///
/// Files that Throng writes carry `throng.kind`, `throng.format` and a checksum in their metadata.
/// Files from other programs carry none, and load without those checks.
class TensorFile {
 public:
  struct Tensor {
    std::string dtype;  ///< As safetensors spells it: "F32", "BF16", "U8".
    Shape shape;
    std::string bytes;
  };

  /// Refuses a damaged file, one that Throng wrote as another `kind`, and one whose format is past `format`.
  static TensorFile load(const Path& path, const std::string& kind, int format);
  /// Writes atomically.
  void save(const Path& path, const std::string& kind, int format) const;

  void put_floats(const std::string& name, Shape shape, std::span<const float> values);
  void put_bytes(const std::string& name, std::string_view bytes);

  [[nodiscard]] const Tensor& at(const std::string& name) const;
  /// An F32, F16 or BF16 tensor that must have this shape and hold finite numbers only.
  [[nodiscard]] std::vector<float> floats(const std::string& name, const Shape& shape) const;
  [[nodiscard]] const std::string& metadata_at(const std::string& key) const;
  /// The file that this was loaded from, for messages.
  [[nodiscard]] const std::string& origin() const { return origin_; }

  std::map<std::string, Tensor> tensors;
  std::map<std::string, std::string> metadata;

 private:
  void parse(std::string_view bytes);
  [[nodiscard]] std::string checksum() const;

  std::string origin_;
};

}  // namespace throng

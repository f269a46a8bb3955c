#include "data/safetensors.hpp"

#include <fmt/format.h>

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/portable.hpp"
#include "data/json.hpp"

namespace throng {
namespace {

constexpr const char* kKindKey = "throng.kind";
constexpr const char* kFormatKey = "throng.format";
constexpr const char* kChecksumKey = "throng.checksum";

template <class Stored>
std::vector<float> widen(const TensorFile::Tensor& tensor) {
  const auto* stored = reinterpret_cast<const Stored*>(tensor.bytes.data());
  std::vector<float> values(tensor.bytes.size() / sizeof(Stored));
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(stored[i]);
  return values;
}

size_t element_count(const Shape& shape) {
  size_t count = 1;
  for (const int64_t extent : shape) count *= static_cast<size_t>(extent);
  return count;
}

}  // namespace

void TensorFile::parse(std::string_view bytes) {
  uint64_t header_size = 0;
  require(bytes.size() >= sizeof header_size, "{} is not a safetensors file: it is too short", origin_);
  std::memcpy(&header_size, bytes.data(), sizeof header_size);
  bytes.remove_prefix(sizeof header_size);
  require(header_size <= bytes.size(), "{} is cut short, or is not a safetensors file", origin_);
  const Json header = parse_json(bytes.substr(0, header_size), "the header of " + origin_);
  bytes.remove_prefix(header_size);
  try {
    for (const auto& [name, entry] : header.items()) {
      if (name == "__metadata__") {
        entry.get_to(metadata);
        continue;
      }
      const auto [begin, end] = entry.at("data_offsets").get<std::pair<size_t, size_t>>();
      require(begin <= end && end <= bytes.size(), "{} is cut short inside the tensor {}", origin_, name);
      tensors[name] = {entry.at("dtype").get<std::string>(), entry.at("shape").get<Shape>(),
                       std::string(bytes.substr(begin, end - begin))};
    }
  } catch (const Json::exception& error) {
    fail("{} has a damaged header: {}", origin_, error.what());
  }
}

std::string TensorFile::checksum() const {
  std::string digests;
  for (const auto& [name, tensor] : tensors) digests += name + sha256(tensor.bytes);
  for (const auto& [key, value] : metadata) {
    if (key != kKindKey && key != kFormatKey && key != kChecksumKey) digests += key + sha256(value);
  }
  return sha256(digests);
}

TensorFile TensorFile::load(const Path& path, const std::string& kind, int format) {
  TensorFile file;
  file.origin_ = path.string();
  file.parse(read_bytes(path));
  if (!file.metadata.contains(kKindKey)) return file;
  const std::string& found_kind = file.metadata_at(kKindKey);
  require(found_kind == kind, "{} is of the kind \"{}\", and \"{}\" is needed", file.origin_, found_kind,
          kind);
  const std::string& found_format = file.metadata_at(kFormatKey);
  bool known = false;
  for (int older = 1; older <= format; ++older) known = known || found_format == std::to_string(older);
  require(known, "{} has format version {}, and this release reads up to {}", file.origin_, found_format,
          format);
  require(file.metadata_at(kChecksumKey) == file.checksum(), "{} is damaged: it does not match its checksum",
          file.origin_);
  return file;
}

void TensorFile::save(const Path& path, const std::string& kind, int format) const {
  Json header = {{"__metadata__", metadata}};
  header["__metadata__"].update(
      {{kKindKey, kind}, {kFormatKey, std::to_string(format)}, {kChecksumKey, checksum()}});
  std::vector<std::string_view> pieces(2);
  size_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    const size_t end = offset + tensor.bytes.size();
    header[name] = {{"dtype", tensor.dtype}, {"shape", tensor.shape}, {"data_offsets", {offset, end}}};
    pieces.emplace_back(tensor.bytes);
    offset = end;
  }
  std::string text = header.dump();
  const uint64_t header_size = round_up(text.size(), sizeof(uint64_t));
  text.resize(header_size, ' ');
  pieces[0] = bytes_of(std::span(&header_size, 1));
  pieces[1] = text;
  write_atomically(path, pieces);
}

void TensorFile::put_floats(const std::string& name, Shape shape, std::span<const float> values) {
  require(element_count(shape) == values.size(), "the tensor {} has {} values for the shape [{}]", name,
          values.size(), fmt::join(shape, ", "));
  tensors[name] = {"F32", std::move(shape), std::string(bytes_of(values))};
}

void TensorFile::put_bytes(const std::string& name, std::string_view bytes) {
  tensors[name] = {"U8", {static_cast<int64_t>(bytes.size())}, std::string(bytes)};
}

const TensorFile::Tensor& TensorFile::at(const std::string& name) const {
  const auto found = tensors.find(name);
  require(found != tensors.end(), "{} has no tensor named {}", origin_, name);
  return found->second;
}

std::vector<float> TensorFile::floats(const std::string& name, const Shape& shape) const {
  const Tensor& tensor = at(name);
  require(tensor.shape == shape, "{}: the tensor {} has the shape [{}], and [{}] is needed", origin_, name,
          fmt::join(tensor.shape, ", "), fmt::join(shape, ", "));
  std::vector<float> values;
  if (tensor.dtype == "F32") {
    values = widen<float>(tensor);
  } else if (tensor.dtype == "F16") {
    values = widen<Eigen::half>(tensor);
  } else {
    require(tensor.dtype == "BF16", "{}: the tensor {} is {}, and F32, F16 or BF16 is needed", origin_, name,
            tensor.dtype);
    values = widen<Eigen::bfloat16>(tensor);
  }
  require(values.size() == element_count(shape),
          "{} is damaged: the size of the tensor {} does not fit its shape", origin_, name);
  require(std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); }),
          "{}: the tensor {} holds a NaN or an infinity", origin_, name);
  return values;
}

const std::string& TensorFile::metadata_at(const std::string& key) const {
  const auto found = metadata.find(key);
  require(found != metadata.end(), "{} has no {} in its metadata", origin_, key);
  return found->second;
}

}  // namespace throng

#include "data/safetensors.hpp"

#include <fmt/format.h>

#include <Eigen/Core>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>
#include <optional>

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

/// `unit` times the number of elements; nothing for a negative extent or an overflow.
std::optional<size_t> total_size(const Shape& shape, size_t unit = 1) {
  for (const int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(unit, extent, &unit)) return std::nullopt;
  }
  return unit;
}

/// Every type but BOOL has its bits as the first number in its name, as in "BF16" and "F8_E4M3".
bool fits_shape(const TensorFile::Tensor& tensor) {
  const std::string& dtype = tensor.dtype;
  size_t bits = dtype == "BOOL" ? 8 : 0;
  const char* end = dtype.data() + dtype.size();
  std::from_chars(dtype.data() + std::min(dtype.find_first_of("123456789"), dtype.size()), end, bits);
  return bits > 0 && total_size(tensor.shape, bits) == 8 * tensor.bytes.size();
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
  require(header.is_object(), "{} has a damaged header: it is not a JSON object", origin_);
  size_t claimed = 0;
  try {
    for (const auto& [name, entry] : header.items()) {
      if (name == "__metadata__") {
        entry.get_to(metadata);
        continue;
      }
      const auto [begin, end] = entry.at("data_offsets").get<std::pair<size_t, size_t>>();
      require(begin <= end && end <= bytes.size(), "{} is cut short inside the tensor {}", origin_, name);
      claimed += end - begin;
      require(claimed <= bytes.size(), "{} is damaged: its tensors overlap", origin_);
      tensors[name] = {entry.at("dtype").get<std::string>(), entry.at("shape").get<Shape>(),
                       std::string(bytes.substr(begin, end - begin))};
      require(fits_shape(tensors[name]),
              "{} is damaged: the size of the tensor {} does not fit its shape and type", origin_, name);
    }
  } catch (const Json::exception& error) {
    fail("{} has a damaged header: {}", origin_, error.what());
  }
}

std::string TensorFile::checksum() const {
  std::string digests;
  for (const auto& [name, tensor] : tensors) {
    digests +=
        fmt::format("{}:{}[{}]{}", name, tensor.dtype, fmt::join(tensor.shape, ","), sha256(tensor.bytes));
  }
  for (const auto& [key, value] : metadata) {
    if (key != kKindKey && key != kFormatKey && key != kChecksumKey) digests += key + sha256(value);
  }
  return sha256(digests);
}

TensorFile TensorFile::load(const Path& path, const std::string& kind, int format) {
  TensorFile file;
  file.origin_ = path.string();
  file.parse(read_bytes(path));
  if (!file.metadata.contains(kKindKey) && !file.metadata.contains(kChecksumKey)) return file;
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
  auto stamped = metadata;
  stamped[kKindKey] = kind;
  stamped[kFormatKey] = std::to_string(format);
  stamped[kChecksumKey] = checksum();
  Json header = {{"__metadata__", stamped}};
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
  require(total_size(shape) == values.size(), "the tensor {} has {} values for the shape [{}]", name,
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

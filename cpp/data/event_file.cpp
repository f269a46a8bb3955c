#include "data/event_file.hpp"

#include <bit>
#include <boost/crc.hpp>
#include <chrono>
#include <cstring>
#include <fstream>
#include <protozero/pbf_writer.hpp>

#include "core/error.hpp"

namespace throng {
namespace {

static_assert(std::endian::native == std::endian::little);

// The field numbers of TensorBoard's Event, Summary and Summary.Value.
constexpr int kWallTime = 1;
constexpr int kStep = 2;
constexpr int kFileVersion = 3;
constexpr int kSummary = 5;
constexpr int kValue = 1;
constexpr int kTag = 1;
constexpr int kSimpleValue = 2;

/// In a record, after the length, its checksum and the field's number.
constexpr size_t kTimeOffset = 8 + 4 + 1;

std::string with_checksum(std::string_view bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc32c;
  crc32c.process_bytes(bytes.data(), bytes.size());
  const uint32_t masked = std::rotr<uint32_t>(crc32c.checksum(), 15) + 0xA282EAD8;
  return std::string(bytes).append(bytes_of(std::span(&masked, 1)));
}

std::string record_of(double time, const std::string& fields) {
  std::string event;
  protozero::pbf_writer(event).add_double(kWallTime, time);
  event += fields;
  const uint64_t length = event.size();
  return with_checksum(bytes_of(std::span(&length, 1))) + with_checksum(event);
}

}  // namespace

EventFile::EventFile(const Path& folder)
    : path_(folder / kName), earlier_(exists(path_) ? read_bytes(path_) : "") {
  std::string fields;
  protozero::pbf_writer(fields).add_string(kFileVersion, "brain.Event:2");
  add_event(fields);
}

void EventFile::add(int64_t step, const Scalars& scalars) {
  std::string summary;
  for (const auto& [tag, number] : scalars) {
    protozero::pbf_writer values(summary);
    protozero::pbf_writer value(values, kValue);
    value.add_string(kTag, tag);
    value.add_float(kSimpleValue, number);
  }
  std::string fields;
  protozero::pbf_writer event(fields);
  event.add_int64(kStep, step);
  event.add_message(kSummary, summary);
  add_event(fields);
}

void EventFile::add_event(const std::string& fields) {
  if (double then = 0; earlier_.size() >= length_ + kTimeOffset + sizeof then) {
    std::memcpy(&then, &earlier_[length_ + kTimeOffset], sizeof then);
    const std::string record = record_of(then, fields);
    if (earlier_.compare(length_, record.size(), record) == 0) {
      length_ += record.size();
      return;
    }
  }
  earlier_.clear();
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  unwritten_ += record_of(now.count(), fields);
}

void EventFile::write() {
  if (cut_ && unwritten_.empty()) return;
  std::error_code error;
  if (!cut_) {
    // In place, so that a reader with the file open goes on where a resumed run passes it.
    create_directories(path_.parent_path(), error);
    if (exists(path_) && file_size(path_) != length_) resize_file(path_, length_, error);
    require(!error, "cannot write {}: {}", path_.string(), error.message());
    earlier_ = std::string();
    cut_ = true;
  }
  if (!exists(path_) && length_ > 0) {  // Someone has cleared the board away; that should not stop a run.
    unwritten_.clear();
    return;
  }
  std::ofstream file(path_, std::ios::binary | std::ios::app);
  file << unwritten_ << std::flush;
  require(file.good(), "cannot write {}: {}", path_.string(), std::strerror(errno));
  length_ += std::exchange(unwritten_, "").size();
}

}  // namespace throng

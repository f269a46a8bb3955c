#include "cli/common.hpp"

#include <fmt/core.h>

#include "data/folders.hpp"

namespace throng::cli {

void CommonOptions::add_to(CLI::App& command) {
  command.add_option("--device", device, "Where to compute")
      ->check(CLI::IsMember({"auto", "cuda", "cpu"}))
      ->capture_default_str();
  command.add_option("--data", data, "The folder of corpora; else THRONG_DATA, else the cache folder");
  command.add_flag("--json", json, "Print one JSON object on standard output");
}

std::unique_ptr<Backend> CommonOptions::open_backend() const {
  const Device chosen = device == "cpu" ? Device::kCpu : Device::kCuda;
  auto backend = make_backend(device == "auto" ? Device::kAuto : chosen);
  fmt::print(stderr, "device: {} ({})\n", device_name(backend->device()), backend->description());
  return backend;
}

Path CommonOptions::data_folder() const { return throng::data_folder(data); }

}  // namespace throng::cli

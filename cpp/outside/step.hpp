// What a step with a caller's actions reads and writes on either task. Plain data, for host and device.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/portable.hpp"

namespace throng::outside {

/// When an environment whose dialogue has ended opens the next.
enum class Restart : uint8_t { kNextStep, kSameStep, kNever };

enum class Element : uint8_t { kByte, kInt32, kInt64, kFloat32, kFloat64 };

THRONG_HD constexpr size_t size_of(Element element) {
  if (element == Element::kByte) return 1;
  return element == Element::kInt32 || element == Element::kFloat32 ? 4 : 8;
}

/// Actions in the type that the caller has them in, so that they need no copy.
struct ActionArray {
  const void* data = nullptr;
  Element element = Element::kInt64;

  /// -1 unless that element is a whole number from 0 to `bound - 1`.
  [[nodiscard]] THRONG_HD int at(size_t index, int bound) const {
    switch (element) {
      case Element::kByte:
        return read<uint8_t>(index, bound);
      case Element::kInt32:
        return read<int32_t>(index, bound);
      case Element::kInt64:
        return read<int64_t>(index, bound);
      case Element::kFloat32:
        return read<float>(index, bound);
      default:
        return read<double>(index, bound);
    }
  }

 private:
  template <class T>
  [[nodiscard]] THRONG_HD int read(size_t index, int bound) const {
    const auto value = static_cast<float>(static_cast<const T*>(data)[index]);
    const int whole = value >= 0 && value < static_cast<float>(bound) ? static_cast<int>(value) : -1;
    return static_cast<float>(whole) == value ? whole : -1;
  }
};

/// The arrays of a step, each with a row for every environment. The verdict and the user are those of the
/// dialogue that the reward is for.
struct Outputs {
  float* observations = nullptr;  ///< Zero before the rules write to it.
  bool* masks = nullptr;
  float* rewards = nullptr;
  int32_t* users = nullptr;
  bool* terminated = nullptr;
  bool* truncated = nullptr;  ///< Never set: the limit on turns is a rule of the task, and has its reward.
  bool* successes = nullptr;
  bool* strict_successes = nullptr;

  THRONG_HD void report(int index, int user, float reward, bool ended = false, bool success = false,
                        bool strict = false) const {
    rewards[index] = reward;
    users[index] = user;
    terminated[index] = ended;
    truncated[index] = false;
    successes[index] = success;
    strict_successes[index] = strict;
  }
};

/// For each fault, one more than the last environment that had it.
struct Faults {
  uint64_t bad_action = 0;
  uint64_t mute_user = 0;
};

struct Step {
  ActionArray actions;  ///< Without any, every environment opens its first dialogue.
  Restart restart = Restart::kNextStep;
  Outputs out;
  Faults* faults = nullptr;

  [[nodiscard]] THRONG_HD bool resets() const { return actions.data == nullptr; }
};

}  // namespace throng::outside

// Users that need a trained network. A kind of them is a `UserKind`, with a line in the list in kinds.cpp.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dialogue/task.hpp"

namespace throng {

/// The device memory of a user's network.
struct NetworkMemory {
  size_t training = 0;
  size_t playing = 0;
};

class UserKind {
 public:
  virtual ~UserKind() = default;

  /// Reads a user's file and rejects its unknown keys, then trains the network unless the cache folder has
  /// it. The result does not depend on which other users the task has been given.
  [[nodiscard]] virtual TrainedUser train(Backend& backend, const Task& task, const Settings& user) const = 0;
  /// For any user of this kind, trained or not, without taking it. Zeros stand for a network too small to
  /// count.
  [[nodiscard]] virtual NetworkMemory memory(Backend& /*backend*/) const { return {}; }
};

// Each reads its table under a config's `[models]`: the size of its networks, and how they are trained.
std::unique_ptr<UserKind> make_sequicity_kind(const Settings& settings);
std::unique_ptr<UserKind> make_gpt_kind(const Settings& settings);

class UserKinds {
 public:
  /// With every default.
  UserKinds();
  /// `models` is a config's `[models]`.
  explicit UserKinds(const Settings& models);

  /// Adds those of `names` that need a model, training any that the cache folder lacks. The other users, the
  /// state and the classifier stay as they are.
  void add(Backend& backend, Task& task, const Words& names) const;
  /// Nothing for a user that has no network to run in a dialogue.
  [[nodiscard]] std::optional<NetworkMemory> memory(Backend& backend, const Task& task,
                                                    const std::string& name) const;

 private:
  std::vector<std::unique_ptr<UserKind>> kinds_;
};

}  // namespace throng

// A trained or scripted system as a person meets it: a line in, and a line out.
#pragma once

#include <memory>
#include <string>

#include "core/backend.hpp"
#include "core/error.hpp"
#include "core/random.hpp"
#include "data/files.hpp"

namespace throng::chat {

constexpr const char* kMultiwoz = "multiwoz";

/// What a person said and the system answered. What a system has no use for is empty.
struct Turn {
  std::string said;
  std::string answer = {};
  std::string heard = {};
  std::string state = {};
  std::string database = {};
  std::string acts = {};
  std::string wrote = {};  ///< A language model's response, with its placeholders.
  bool farewell = false;
};

/// A line that a system cannot take. The dialogue is as it was, and the message is for the person.
class Unreadable : public Error {
 public:
  using Error::Error;
};

class System {
 public:
  virtual ~System() = default;

  /// Begins a dialogue, whose answers depend only on `key` and on what is said.
  virtual void start(RandomKey key) = 0;
  /// `said` is one line of UTF-8. A dialogue takes no more than `most_turns` of them.
  virtual Turn answer(const std::string& said) = 0;

  [[nodiscard]] virtual int most_turns() const = 0;
  /// How to talk to it. Systems that take the same kind of input have the same.
  [[nodiscard]] virtual std::string instructions() const = 0;
  /// Changes with the data and networks that it uses, other than its policy.
  [[nodiscard]] virtual std::string signature() const = 0;
};

struct SystemChoice {
  std::string task;
  std::string policy;           ///< The name of a scripted policy, a checkpoint, or a UBAR model's folder.
  std::string classifier = {};  ///< For a search-and-book task; empty for the policy's own, or the task's.
  std::string dtype = {};       ///< For a UBAR model, as is the next; empty for `fp32`.
  bool reversed_train_times = false;

  [[nodiscard]] bool is_scripted() const;
};

/// `backend` must outlive the system.
std::unique_ptr<System> open_system(Backend& backend, const SystemChoice& choice, const Path& data);

// The kinds that `open_system` chooses among.
std::unique_ptr<System> open_search_system(Backend& backend, const SystemChoice& choice, const Path& data);
std::unique_ptr<System> open_act_system(Backend& backend, const SystemChoice& choice, const Path& data);
std::unique_ptr<System> open_ubar_system(Backend& backend, const SystemChoice& choice, const Path& data);

}  // namespace throng::chat

#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "dialogue/user_request.hpp"

namespace throng {

class Backend;
class SentenceBook;
struct Task;

/// A frozen network that decides a user's next turn, for many dialogues at once.
class UserModel {
 public:
  virtual ~UserModel() = default;

  /// True if a reply follows from the request without its `noise` and `lane`. Replies are then cached, and
  /// the network is asked only when nothing else can go on.
  [[nodiscard]] virtual bool repeatable() const = 0;
  /// Called between dialogues: later requests have lanes below `lanes`.
  virtual void reserve(size_t /*lanes*/) {}
  /// Both arrays are in device memory. A reply does not depend on the other requests, or on their order.
  virtual void answer(const UserRequest* requests, int count, UserReply* replies) = 0;

  /// The host memory behind the `memory` numbers given out so far.
  [[nodiscard]] virtual size_t remembered_bytes() const { return 0; }
  /// Called between dialogues: no number given out so far will come back.
  virtual void forget() {}
};

/// The task and the book outlive the model.
using UserModelFactory = std::function<std::unique_ptr<UserModel>(Backend&, const Task&, SentenceBook&)>;

struct TrainedUser {
  Mind mind = Mind::kSentences;
  SecondChoice second_choice = SecondChoice::kOnSecondMention;
  std::string signature;    ///< Changes with anything that could change a reply, such as the weights.
  std::string description;  ///< One line for reports: the network, its size, and how its training ended.
  UserModelFactory make;
};

}  // namespace throng

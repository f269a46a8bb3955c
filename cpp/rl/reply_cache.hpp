// The replies of users' networks, remembered by request, and a queue of requests for each network.
#pragma once

#include "dialogue/user_request.hpp"
#include "rl/key_table.hpp"

namespace throng {

struct ReplyCache {
  struct Entry {
    UserReply reply;
    bool known = false;
  };

  KeyTable table;
  Entry* entries = nullptr;
  uint32_t repeatable = 0;  ///< One bit for each model whose replies are cached.

  size_t lanes = 0;
  uint32_t* queue_sizes = nullptr;   ///< [model]
  UserRequest* requests = nullptr;   ///< [model][lanes], as are the next two.
  int32_t* queue_entries = nullptr;  ///< The table entry that awaits each answer, or `kNone`.
  UserReply* answers = nullptr;

  /// Gives the reply and returns true, or sets `ticket` and returns false; call again once the queue is
  /// served.
  THRONG_HD bool look_up(const TaskView& task, int model, const UserRequest& request, int32_t& ticket,
                         UserReply& reply) const {
    const size_t queue = model * lanes;
    const int32_t held = ticket;
    ticket = kNotWaiting;
    if (held >= 0) {
      reply = answers[queue + held];
      return true;
    }
    const KeyTable::Claim claim = has_bit(repeatable, model) ? table.claim(hash_of(task, model, request))
                                                             : KeyTable::Claim{kNone, true};
    if (claim.is_new) {
      ticket = static_cast<int32_t>(atomic_add(&queue_sizes[model], 1));
      requests[queue + ticket] = request;
      queue_entries[queue + ticket] = claim.entry;
      return false;
    }
    reply = entries[claim.entry].reply;
    if (!entries[claim.entry].known) ticket = kWaitingOnCache;
    return ticket == kNotWaiting;
  }

  THRONG_HD void remember(int model, int request) const {
    const size_t at = model * lanes + request;
    if (queue_entries[at] != kNone) entries[queue_entries[at]] = {answers[at], true};
  }

 private:
  static THRONG_HD uint64_t hash_of(const TaskView& task, int model, const UserRequest& request) {
    RandomKey hash = RandomKey::from_seed(model).at(task.sentence_of(request.system));
    hash = hash.at(request.goal.first).at(request.goal.second).at(request.goal.requests);
    hash = hash.at(request.previous.sentence).at(request.previous.memory).at(request.previous.act);
    for (const ValueId value : request.values) hash = hash.at(value);
    return hash.bits;
  }
};

}  // namespace throng

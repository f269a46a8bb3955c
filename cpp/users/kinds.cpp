#include "users/kinds.hpp"

#include <algorithm>

namespace throng {
namespace {

struct Registration {
  const char* name;
  std::unique_ptr<UserKind> (*make)(const Settings&);
};

const std::vector<Registration>& registrations() {
  static const std::vector<Registration> list = {{"sequicity", make_sequicity_kind}, {"gpt", make_gpt_kind}};
  return list;
}

int kind_of(const Settings& user) {
  Words names;
  for (const Registration& kind : registrations()) names.emplace_back(kind.name);
  return user.choice("model", names);
}

}  // namespace

UserKinds::UserKinds() : UserKinds(Settings::parse("", "the default models")) {}

UserKinds::UserKinds(const Settings& models) {
  for (const Registration& kind : registrations()) kinds_.push_back(kind.make(models.section(kind.name)));
}

void UserKinds::add(Backend& backend, Task& task, const Words& names) const {
  task.require_users(names);
  for (const std::string& name : names) {
    if (std::ranges::count(task.users_on_request, name) == 0) continue;
    const Settings user = Settings::load(task.user_file(name));
    if (!user.has("model")) {
      task.add_trained_users(backend, {name});
      continue;
    }
    const UserKind& kind = *kinds_[kind_of(user)];
    const std::string voice = user.text("voice", "");
    const TrainedUser trained = kind.train(backend, task, user);
    if ((trained.mind == Mind::kActs) == voice.empty())
      user.reject("voice", "must name another user if the network gives acts alone, and not otherwise");
    task.add_model_user(backend, name, trained, voice);
  }
}

std::optional<NetworkMemory> UserKinds::memory(Backend& backend, const Task& task,
                                               const std::string& name) const {
  const Settings user = Settings::load(task.user_file(name));
  return user.has("model") ? std::optional(kinds_[kind_of(user)]->memory(backend)) : std::nullopt;
}

}  // namespace throng

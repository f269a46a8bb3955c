#include "chat/system.hpp"

namespace throng::chat {

bool SystemChoice::is_scripted() const {
  return policy == "rule" || policy == "random" || (task == kMultiwoz && policy == "tell-all");
}

std::unique_ptr<System> open_system(Backend& backend, const SystemChoice& choice, const Path& data) {
  const bool multiwoz = choice.task == kMultiwoz;
  require(choice.is_scripted() || std::filesystem::exists(choice.policy),
          "a policy is rule, {}random or a path, and there is no file {}", multiwoz ? "tell-all, " : "",
          choice.policy);
  const bool speaks = !choice.is_scripted() && std::filesystem::is_directory(choice.policy);
  require(!speaks || std::filesystem::exists(Path(choice.policy) / "config.json"),
          "{} is a folder with no config.json: name a checkpoint file, or a UBAR model's folder",
          choice.policy);
  require(!speaks || multiwoz, "{} is a model's folder, and those are for the multiwoz task only",
          choice.policy);
  require(speaks || (choice.dtype.empty() && !choice.reversed_train_times),
          "a dtype and reversed train times apply to a UBAR model's folder only");
  require(!multiwoz || choice.classifier.empty(), "the multiwoz task has no classifier to choose");
  if (speaks) return open_ubar_system(backend, choice, data);
  return multiwoz ? open_act_system(backend, choice, data) : open_search_system(backend, choice, data);
}

}  // namespace throng::chat

#include "data/problems.hpp"

#include <sstream>

namespace throng {

bool Problems::attempt(const std::function<void()>& step) {
  try {
    step();
    return true;
  } catch (const Error& error) {
    add_error(error.what());
    return false;
  }
}

bool Problems::attempt_section(Settings parent, const std::string& key,
                               const std::function<void(const Settings&)>& read) {
  if (attempt([&] { read(parent.section(key)); })) return true;
  parent.set_text(key, "");
  return false;
}

void Problems::check_keys(const Settings& settings) {
  try {
    settings.reject_unknown_keys();
  } catch (const Error& error) {
    std::istringstream lines(error.what());
    for (std::string line; std::getline(lines, line);) add_error(line);
  }
}

void Problems::add_error(const std::string& message) {
  if (mode_ == Mode::kThrowFirstError) throw Error(message);
  add(errors_, message);
}

void Problems::add(std::vector<std::string>& list, const std::string& message) {
  if (mode_ == Mode::kCollect && seen_.insert(message).second) list.push_back(message);
}

}  // namespace throng

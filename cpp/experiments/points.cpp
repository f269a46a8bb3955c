#include "experiments/points.hpp"

#include <algorithm>
#include <deque>

#include "data/shipped.hpp"
#include "experiments/interrupt.hpp"

namespace throng {
namespace {

/// Such as `07-tau=0.5,learning_rate=0.01`. The number alone tells it from the others.
std::string name_of(int point, int points, const Sweep::Choices& choices) {
  constexpr size_t kLongest = 80;
  std::string name = fmt::format("{:0{}}", point, std::to_string(points - 1).size());
  for (const Sweep::Choice& choice : choices) {
    name += &choice == &choices.front() ? '-' : ',';
    name += choice.key.substr(choice.key.rfind('.') + 1) + '=';
    for (const char c : choice.toml) {
      if (std::string_view("\"[] ").find(c) != std::string_view::npos) continue;
      const bool safe = std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '.' || c == '-';
      name += safe ? c : (c == ',' ? '+' : '_');
    }
  }
  return name.substr(0, kLongest);
}

}  // namespace

Points::Points(const RunRequest& request)
    : request_(request), sweep_(find_config(request.config), request.overrides) {
  std::map<std::string, int> seen;
  for (int index = 0; index < sweep_.size(); ++index) {
    Point& point = points_.emplace_back(Point{"", sweep_.choices(index), "", request.out});
    point.name = name_of(index, sweep_.size(), point.choices);
    if (is_sweep() && !request.out.empty()) point.folder = request.out / kFolder / point.name;
    blame(index, [&] {
      const Settings settings = sweep_.settings(index);
      make_experiment(settings);
      point.config = settings.resolved();
    });
    const auto [twin, is_new] = seen.try_emplace(point.config, index);
    require(is_new, "the points {} and {} have the same settings", points_[twin->second].name, point.name);
  }
}

void Points::blame(int point, const std::function<void()>& work) const {
  if (!is_sweep()) return work();
  try {
    work();
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& error) {
    // A point's values are assigned as overrides are, wherever they came from.
    constexpr std::string_view kOverridden = "command line: ";
    const std::string_view cause = error.what();
    fail("point {}: {}", points_[point].name,
         cause.substr(cause.starts_with(kOverridden) ? kOverridden.size() : 0));
  }
}

void Points::check_folders() const {
  if (request_.out.empty()) return;
  RunFolder::check(request_.out, config(), request_.resume);
  if (!is_sweep()) return;
  for (const Point& point : points_) RunFolder::check(point.folder, point.config, true);
}

Points::Group Points::unfinished() const {
  Group points;
  for (int point = 0; point < std::ssize(points_); ++point) {
    if (!points_[point].finished()) points.push_back(point);
  }
  return points;
}

std::vector<Points::Group> Points::groups(const Group& points) const {
  std::vector<Group> groups;
  std::vector<std::unique_ptr<Experiment>> leaders;
  for (const int point : points) {
    auto own = make_experiment(sweep_.settings(point));
    size_t group = 0;
    while (group < groups.size() && (groups[group].size() == kMostInAGroup || !leaders[group]->join(*own)))
      ++group;
    if (group == groups.size()) {
      groups.emplace_back();
      leaders.push_back(std::move(own));
    }
    groups[group].push_back(point);
  }
  return groups;
}

std::unique_ptr<Experiment> Points::experiment(const Group& group) const {
  auto leader = make_experiment(sweep_.settings(group.front()));
  for (const int point : std::span(group).subspan(1)) {
    require(leader->join(*make_experiment(sweep_.settings(point))),
            "the points {} and {} cannot train together", points_[group.front()].name, points_[point].name);
  }
  for (const outside::User& user : request_.outside_users) leader->add_user(user);
  return leader;
}

void Points::run(Backend& backend, const Group& group) const {
  const auto joined = experiment(group);
  joined->prepare(backend, request_.data);
  std::deque<RunFolder> folders;
  std::vector<RunFolder*> opened;
  for (const int point : group) {
    RunFolder& folder =
        folders.emplace_back(points_[point].folder, points_[point].config, request_.resume || is_sweep());
    if (!folder.finished()) opened.push_back(&folder);
  }
  if (opened.empty()) return;
  require(opened.size() == group.size(), "another process has finished some of these points");
  joined->run_joined(backend, opened);
}

}  // namespace throng

#include "experiments/launch.hpp"

#include "data/shipped.hpp"
#include "experiments/experiment.hpp"
#include "experiments/reports.hpp"
#include "report/folder.hpp"

namespace throng {

StoredRun launch(Backend& backend, const RunRequest& request) {
  Settings config = Settings::load(find_config(request.config));
  for (const std::string& assignment : request.overrides) config.assign(assignment);
  const auto experiment = make_experiment(config);
  for (const outside::User& user : request.outside_users) experiment->add_user(user);
  experiment->prepare(backend, request.data);
  RunFolder folder(request.out, config.resolved(), request.resume);
  if (!folder.finished()) experiment->run(backend, folder);
  StoredRun stored(folder.path());
  if (!exists(report_file(folder.path()))) write_report(report_of(stored), folder.path());
  return stored;
}

}  // namespace throng

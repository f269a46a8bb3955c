#include "experiments/launch.hpp"

#include "experiments/points.hpp"
#include "experiments/reports.hpp"
#include "experiments/sweep.hpp"
#include "report/folder.hpp"

namespace throng {

StoredRun launch(Backend& backend, const RunRequest& request) {
  const Points points(request);
  if (points.is_sweep()) {
    run_sweep(backend, points);
  } else {
    points.run(backend, {0});
  }
  StoredRun stored(request.out);
  if (!exists(report_file(request.out))) write_report(report_of(stored), request.out);
  return stored;
}

}  // namespace throng

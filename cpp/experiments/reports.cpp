#include "experiments/reports.hpp"

#include <optional>

#include "core/error.hpp"
#include "experiments/kinds.hpp"
#include "report/printable.hpp"

namespace throng {
namespace {

template <class Make>
auto with_kind(const StoredRun& run, const Make& make) {
  for (const ExperimentKind& kind : experiment_kinds()) {
    if (kind.name != run.experiment()) continue;
    std::optional<decltype(make(kind))> made;
    blame_damage_on(run.results_file().string(), [&] { made = make(kind); });
    return *std::move(made);
  }
  fail("{} is from an experiment, \"{}\", that this version does not know", run.results_file().string(),
       one_line(run.experiment()));
}

}  // namespace

ReportPage report_of(const StoredRun& run) {
  ReportPage page = with_kind(run, [&](const ExperimentKind& kind) { return kind.report(run); });
  page.heading("Settings");
  if (run.is_whole()) {
    page.code(run.config());
  } else {
    page.paragraph(
        "This report was made from the results alone, so it lacks the run's settings, and any curves that "
        "are kept in its metrics.");
  }
  return page;
}

std::string summary_of(const StoredRun& run) {
  return printable(with_kind(run, [&](const ExperimentKind& kind) { return kind.summary(run.results()); }));
}

Digest digest_of(const StoredRun& run) {
  return with_kind(run, [&](const ExperimentKind& kind) {
    return Digest{kind.measures(run.results()), kind.curves(run)};
  });
}

}  // namespace throng

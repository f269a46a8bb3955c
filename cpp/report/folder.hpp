#pragma once

#include "data/files.hpp"
#include "report/page.hpp"

namespace throng {

/// Where `write_report` puts the page, after all else.
inline Path report_file(const Path& folder) { return folder / "report.html"; }

/// Writes a page and its exports into `folder`, and removes those of an earlier report that are now stale.
/// It lists their checksums in `report.sha256`, and so knows its own files: if any other is in the way, or
/// one of its own has been edited, it fails before it has changed anything.
void write_report(const ReportPage& page, const Path& folder);

}  // namespace throng

#pragma once

#include "chat/study.hpp"
#include "report/page.hpp"

namespace throng::chat {

struct StudyReport {
  ReportPage page;
  std::string summary;  ///< For a terminal.
};

/// Totals the answers so far. A goal counts once its rater has finished it with every subject, and it is an
/// error if none does.
StudyReport report_of(const Study& study);

}  // namespace throng::chat

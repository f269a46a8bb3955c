#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "report/drawing.hpp"
#include "report/table.hpp"

namespace throng {

/// A dialogue as a page shows it.
struct Conversation {
  struct Turn {
    std::string speaker;
    std::string text;
    std::string note = {};   ///< Such as its act.
    std::string fault = {};  ///< Why the dialogue failed here; empty for every other turn.
  };

  std::string title;
  std::string goal;
  std::vector<Turn> turns = {};
};

/// Builds one self-contained HTML page, with no scripts or outside resources, from blocks in the order
/// given. All text is plain text: markup in it is shown, not obeyed.
class ReportPage {
 public:
  /// Contents by path within the report's folder.
  using Files = std::map<std::string, std::string>;

  explicit ReportPage(std::string_view title);

  /// A page with many of these starts with links to them.
  void heading(std::string_view text);
  void subheading(std::string_view text);
  void paragraph(std::string_view text);
  /// A paragraph that must not be missed.
  void notice(std::string_view text);
  /// A notice that later figures, and tables in Markdown and LaTeX, take with them into their files.
  void caveat(std::string_view text);
  /// Text whose lines and spaces are kept, such as a config.
  void code(std::string_view text);
  /// Folded under its title, unless `open`.
  void conversation(const Conversation& conversation, bool open);

  // A `name` is made safe for a file, and numbered if it is taken.
  /// Also exported as `tables/NAME.csv`, `.md` and `.tex`.
  void table(std::string_view name, const ReportTable& table);
  /// Exported alone.
  void export_table(std::string_view name, ReportTable table);
  /// Also exported as `figures/NAME.svg`.
  void figure(std::string_view name, const Drawing& drawing);

  [[nodiscard]] std::string html() const;
  [[nodiscard]] const Files& exports() const { return exports_; }

 private:
  /// A path, less its extension, that no export has yet.
  [[nodiscard]] std::string free_stem(const char* folder, std::string_view name) const;

  std::string escaped_title_;
  std::vector<std::string> links_;
  std::string caveat_;
  std::string body_;
  Files exports_;
};

/// Whether `html` opens as every page of this class has since its first release.
bool is_report_page(std::string_view html);

}  // namespace throng

#include "chat/study_report.hpp"

#include <algorithm>
#include <functional>

#include "experiments/statistics.hpp"
#include "report/bars.hpp"
#include "report/printable.hpp"

namespace throng::chat {
namespace {

/// A row of the MUST paper's table 3 or 13, under the name that Throng gives its system or user.
struct Published {
  const char* name;
  const char* title;
  std::vector<double> figures;
};

const std::vector<Published>& published(const Plan& plan) {
  static const std::vector<Published> systems = {{"agen_t", "Sys-AgenT", {76}},
                                                 {"agen_r", "Sys-AgenR", {84}},
                                                 {"rnn_t", "Sys-RNNT", {34}},
                                                 {"gpt", "Sys-GPT", {58}},
                                                 {"gpt_il", "Sys-MUST merging", {90}},
                                                 {"uniform_4", "Sys-MUST uniform", {92}},
                                                 {"adaptive_4", "Sys-MUST adaptive", {92}}};
  static const std::vector<Published> users = {{"rnn_t", "RNNT", {4.60, 4.68, 4.96, 3.34, 4.70}},
                                               {"rnn_r", "RNNR", {3.92, 3.88, 4.72, 3.94, 4.16}},
                                               {"rnn", "RNN", {2.80, 2.30, 2.86, 2.74, 2.30}},
                                               {"gpt_rnn", "GPT-RNN", {4.10, 4.04, 4.30, 3.70, 4.00}}};
  return plan.of_users ? users : systems;
}

/// A dialogue that counts.
struct Judged {
  int rater;
  int goal;
  const Round* round;
  const Item* item;
  Record record;
  std::vector<double> figures;  ///< One for each of the measures.
};

class Reporter {
 public:
  explicit Reporter(const Study& study) : plan_(study.plan()), finished_(plan_.raters.size()) {
    if (!plan_.of_users) measures_ = {"success", "understood and informed"};
    for (const Question& question : plan_.questions()) measures_.emplace_back(question.name);
    const size_t each = plan_.subjects.size();
    for (int rater = 0; rater < std::ssize(plan_.raters); ++rater) {
      std::vector<Record> records = study.records(rater);
      if (!records.empty() && records.back().answers.size() < plan_.questions().size()) records.pop_back();
      finished_[rater] = records.size() / each;
      for (size_t at = 0; at < finished_[rater] * each; ++at) {
        const Round& round = plan_.raters[rater].rounds[at / each];
        judged_.push_back({rater, static_cast<int>(at / each), &round, &round.items[at % each], records[at],
                           figures_of(records[at].answers)});
      }
      planned_ += plan_.items_of(plan_.raters[rater]);
    }
    require(!judged_.empty(), "no rater has finished a goal yet, so there is nothing to report");
  }

  [[nodiscard]] StudyReport report() const {
    ReportPage page(plan_.of_users ? "People's ratings of simulated users"
                                   : "People's dialogues with systems");
    const std::string extent = fmt::format(
        "A blind study on the task {}: {} of {} planned dialogues count, from {} of {} raters.", plan_.task,
        judged_.size(), planned_, std::ranges::count_if(finished_, [](size_t goals) { return goals > 0; }),
        finished_.size());
    if (judged_.size() < planned_) {
      page.caveat(extent +
                  " The study is not finished, and this page shows who is who: keep it from the raters.");
    } else {
      page.paragraph(extent);
    }
    const ReportTable main = totals();
    page.heading("Totals");
    page.table("totals", main);
    page.figure("totals", draw_bars(bars()));
    page.table("by-goal", by_goal());
    page.heading("By rater");
    page.table("by-rater", by_rater());
    page.heading("The MUST paper");
    page.table("paper", paper());
    page.heading("Questions");
    for (const Question& question : plan_.questions())
      page.paragraph(fmt::format("{} ({})", question.text, question.name));
    page.heading("Dialogues");
    for (const Judged& judged : judged_) page.conversation(conversation(judged), false);
    page.export_table("answers", answers());
    return {page, fmt::format("{}\n\n{}\n{}", one_line(extent), table_text(main), main.note)};
  }

 private:
  using Filter = std::function<bool(const Judged&)>;

  [[nodiscard]] std::vector<double> figures_of(const std::vector<int>& answers) const {
    if (plan_.of_users) return {answers.begin(), answers.end()};
    std::vector<double> figures{100.0 * answers[0] * answers[1] * answers[2],
                                100.0 * answers[0] * answers[1]};
    for (const int answer : answers) figures.push_back(100.0 * answer);
    return figures;
  }

  /// The figures of the subject's dialogues that pass, by rater. Raters with none are left out.
  [[nodiscard]] std::vector<std::vector<double>> sample(int subject, size_t measure,
                                                        const Filter& passes) const {
    std::vector<std::vector<double>> by_rater(plan_.raters.size());
    for (const Judged& judged : judged_) {
      if (judged.item->subject == subject && (!passes || passes(judged)))
        by_rater[judged.rater].push_back(judged.figures[measure]);
    }
    std::erase(by_rater, std::vector<double>());
    return by_rater;
  }

  /// One rater's judgements are not independent, so the interval over dialogues is widened to that over
  /// raters.
  [[nodiscard]] Interval estimate(const std::vector<std::vector<double>>& by_rater) const {
    BySeed dialogues;
    BySeed raters;
    for (const std::vector<double>& own : by_rater) {
      dialogues.values.insert(dialogues.values.end(), own.begin(), own.end());
      raters.values.push_back(mean_of(own));
    }
    const Interval pooled = plan_.of_users
                                ? dialogues.interval()
                                : rate_interval(mean_of(dialogues.values), std::ssize(dialogues.values));
    const double half = raters.interval().high - raters.interval().mean;
    const double least = plan_.least_answer();
    const double most = plan_.of_users ? plan_.most_answer() : 100;
    return {pooled.mean, std::clamp(std::fmin(pooled.low, pooled.mean - half), least, most),
            std::clamp(std::fmax(pooled.high, pooled.mean + half), least, most)};
  }

  [[nodiscard]] std::string shown(double figure) const { return fmt::format("{:.{}f}", figure, decimals()); }
  [[nodiscard]] int decimals() const { return plan_.of_users ? 2 : 1; }
  [[nodiscard]] const char* subject_word() const { return plan_.of_users ? "user" : "system"; }

  static Cell number(std::string text, double value) {
    Cell cell(std::move(text));
    cell.numbers = {{"", value}};
    return cell;
  }

  /// `leading`, then the number of the subject's dialogues that pass, then each measure of them.
  void add_row(ReportTable& table, std::vector<Cell> leading, int subject, const Filter& passes) const {
    size_t count = 0;
    for (const std::vector<double>& own : sample(subject, 0, passes)) count += own.size();
    if (count == 0) return;
    leading.push_back(number(std::to_string(count), static_cast<double>(count)));
    for (size_t measure = 0; measure < measures_.size(); ++measure) {
      const Interval interval = estimate(sample(subject, measure, passes));
      const bool bounded = !std::isnan(interval.low);
      Cell& cell = leading.emplace_back(
          number(bounded ? plus_minus(interval, decimals()) : shown(interval.mean), interval.mean));
      if (bounded) cell.numbers.insert(cell.numbers.end(), {{"low", interval.low}, {"high", interval.high}});
    }
    table.rows.push_back(std::move(leading));
  }

  [[nodiscard]] ReportTable table_of(std::string title, std::vector<std::string> header) const {
    header.emplace_back("dialogues");
    header.insert(header.end(), measures_.begin(), measures_.end());
    return {std::move(title), std::move(header)};
  }

  [[nodiscard]] ReportTable totals() const {
    ReportTable table = table_of(plan_.of_users ? "Mean ratings, from 1 to 5" : "Dialogues judged so, in %",
                                 {subject_word()});
    for (int subject = 0; subject < std::ssize(plan_.subjects); ++subject) {
      const std::string& name = plan_.subjects[subject].name;
      add_row(table, {name}, subject, {});
      const auto row = std::ranges::find(published(plan_), name, &Published::name);
      if (plan_.task != "restaurant" || row == published(plan_).end()) continue;
      for (size_t measure = 0; measure < row->figures.size(); ++measure) {
        Cell& cell = table.rows.back()[2 + measure];
        cell.asides.push_back("paper " + shown(row->figures[measure]));
        cell.numbers.emplace_back("paper", row->figures[measure]);
      }
    }
    table.note = fmt::format(
        "{}± is the wider side of a 95% interval: {} over dialogues, widened to Student's over raters.",
        plan_.of_users ? "" : "Success is a yes to all three questions. ",
        plan_.of_users ? "Student's" : "Wilson's");
    return table;
  }

  [[nodiscard]] ReportTable by_goal() const {
    ReportTable table = table_of("By kind of goal", {subject_word(), "goals"});
    for (int subject = 0; subject < std::ssize(plan_.subjects); ++subject) {
      for (const bool simple : {true, false}) {
        add_row(table, {plan_.subjects[subject].name, simple ? "simple" : "complex"}, subject,
                [&](const Judged& judged) { return judged.round->simple == simple; });
      }
    }
    return table;
  }

  [[nodiscard]] ReportTable by_rater() const {
    ReportTable table = table_of("Each rater's answers", {"rater", subject_word()});
    for (int rater = 0; rater < std::ssize(plan_.raters); ++rater) {
      for (int subject = 0; subject < std::ssize(plan_.subjects); ++subject) {
        add_row(table, {plan_.raters[rater].name, plan_.subjects[subject].name}, subject,
                [&](const Judged& judged) { return judged.rater == rater; });
      }
    }
    return table;
  }

  [[nodiscard]] ReportTable paper() const {
    ReportTable table{plan_.of_users ? "The paper's table 13" : "The paper's table 3: success in %",
                      {subject_word(), "in Throng"}};
    table.header.insert(table.header.end(), measures_.begin(),
                        measures_.begin() + std::ssize(published(plan_).front().figures));
    for (const Published& row : published(plan_)) {
      table.rows.push_back({row.title, row.name});
      for (const double figure : row.figures) table.rows.back().push_back(number(shown(figure), figure));
    }
    table.note = fmt::format("As its authors report it, for their own {} on the restaurant task{}.",
                             plan_.of_users ? "users" : "systems",
                             plan_.of_users ? "" : ", from 5 people and 50 dialogues with each");
    return table;
  }

  [[nodiscard]] Bars bars() const {
    const size_t measure = plan_.of_users ? measures_.size() - 1 : 0;
    Bars bars{
        plan_.of_users ? "Overall rating" : "Success", plan_.of_users ? "1 to 5" : "%", {}, {{"this study"}}};
    BarSeries& series = bars.series.front();
    for (int subject = 0; subject < std::ssize(plan_.subjects); ++subject) {
      const Interval interval = estimate(sample(subject, measure, {}));
      bars.groups.push_back(plan_.subjects[subject].name);
      series.values.push_back(interval.mean);
      if (std::isnan(interval.low)) continue;
      series.low.push_back(interval.low);
      series.high.push_back(interval.high);
    }
    return bars;
  }

  [[nodiscard]] ReportTable answers() const {
    ReportTable table{"Every answer", {"rater", "goal", "kind", subject_word(), "turns"}};
    for (const Question& question : plan_.questions()) table.header.emplace_back(question.name);
    const auto count = [](auto value) { return number(std::to_string(value), static_cast<double>(value)); };
    for (const Judged& judged : judged_) {
      table.rows.push_back({plan_.raters[judged.rater].name, count(judged.goal + 1),
                            judged.round->simple ? "simple" : "complex",
                            plan_.subjects[judged.item->subject].name, count(turns_of(judged).size())});
      for (const int answer : judged.record.answers) table.rows.back().push_back(count(answer));
    }
    return table;
  }

  [[nodiscard]] const std::vector<Turn>& turns_of(const Judged& judged) const {
    return plan_.of_users ? judged.item->simulated : judged.record.turns;
  }

  [[nodiscard]] Conversation conversation(const Judged& judged) const {
    Conversation shown{fmt::format("{}, goal {}, {}", plan_.raters[judged.rater].name, judged.goal + 1,
                                   plan_.subjects[judged.item->subject].name),
                       judged.round->goal};
    for (size_t at = 0; const int answer : judged.record.answers) {
      shown.title += fmt::format("{} {} {}", at == 0 ? ":" : ",", plan_.questions()[at].name,
                                 plan_.of_users ? std::to_string(answer) : (answer == 1 ? "yes" : "no"));
      ++at;
    }
    for (const Turn& turn : turns_of(judged)) {
      shown.turns.push_back({plan_.of_users ? "user" : "person", turn.said, turn.heard});
      if (!plan_.of_users || !turn.answer.empty()) shown.turns.push_back({"system", turn.answer, turn.acts});
    }
    return shown;
  }

  const Plan& plan_;
  std::vector<std::string> measures_;
  std::vector<size_t> finished_;  ///< Goals, by rater.
  size_t planned_ = 0;
  std::vector<Judged> judged_;
};

}  // namespace

StudyReport report_of(const Study& study) { return Reporter(study).report(); }

}  // namespace throng::chat

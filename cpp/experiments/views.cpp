#include "experiments/views.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace throng {
namespace {

Conversation conversation_of(const SampleDialogue& sample) {
  Conversation conversation{fmt::format("{}: {}; strict {}", sample.user,
                                        sample.cause.empty() ? "success" : "failure (" + sample.cause + ')',
                                        sample.strict_success ? "success" : "failure"),
                            "Goal: " + sample.goal};
  for (int index = 0; const SampleTurn& turn : sample.turns) {
    Words notes = {turn.user_act, turn.heard.empty() ? "" : "heard as " + turn.heard};
    std::erase(notes, "");
    conversation.turns.push_back({"user", turn.user, join(notes, "; ")});
    if (!turn.system_act.empty()) conversation.turns.push_back({"system", turn.system, turn.system_act});
    if (index++ == sample.failed_turn) conversation.turns.back().fault = "Failed here: " + sample.cause;
  }
  return conversation;
}

}  // namespace

void add_numbers(Cell& cell, const std::string& name, const Interval& interval) {
  const std::string prefix = name.empty() ? "" : name + ' ';
  cell.numbers.insert(
      cell.numbers.end(),
      {{name, interval.mean}, {prefix + "low", interval.low}, {prefix + "high", interval.high}});
}

Cell mean_cell(const BySeed& by_seed, int decimals) {
  const Interval interval = by_seed.interval();
  Cell cell(std::isnan(interval.low) ? fmt::format("{:.{}f}", interval.mean, decimals)
                                     : plus_minus(interval, decimals));
  add_numbers(cell, "", interval);
  return cell;
}

Cell success_cell(const BySeed& success, const BySeed& strict) {
  Cell cell = mean_cell(success);
  const Interval interval = strict.interval();
  cell.asides.push_back(fmt::format("strict {:.1f}", interval.mean));
  add_numbers(cell, "strict", interval);
  return cell;
}

std::string signed_number(double value, int decimals) {
  std::string digits = fmt::format("{:.{}f}", std::abs(value), decimals);
  if (digits.find_first_not_of("0.") == std::string::npos) return digits;
  return (value < 0 ? "−" : "+") + digits;
}

Cell difference_cell(const Interval& interval, int decimals) {
  Cell cell(signed_number(interval.mean, decimals));
  if (!std::isnan(interval.low))
    cell.text += fmt::format(" ± {:.{}f}", interval.high - interval.mean, decimals);
  add_numbers(cell, "", interval);
  return cell;
}

Cell beside_paper(Cell cell, std::optional<double> published, int decimals) {
  if (!published) return cell;
  cell.asides.push_back(fmt::format("paper {:.{}f}", *published, decimals));
  cell.numbers.emplace_back("paper", *published);
  return cell;
}

std::string interval_words(size_t seeds) {
  return seeds > 1 ? fmt::format("mean of {} seeds ± 95% interval", seeds)
                   : "one seed ± 95% interval of the test alone";
}

Series mean_series(const std::string& name, const std::map<int64_t, BySeed>& points) {
  constexpr size_t kMostPoints = 200;
  const size_t stride = (points.size() + kMostPoints - 1) / kMostPoints;
  Series series{name, {}, {}};
  size_t left = points.size();
  for (const auto& [x, by_seed] : points) {
    if (--left % stride != 0) continue;
    const Interval interval = by_seed.interval();
    series.x.push_back(static_cast<double>(x));
    series.y.push_back(interval.mean);
    series.low.push_back(interval.low);
    series.high.push_back(interval.high);
  }
  return series;
}

Series step_series(const std::string& name, const std::map<int64_t, BySeed>& points) {
  const Series means = mean_series(name, points);
  Series steps{name, {}, {}};
  for (size_t i = 0; i < means.x.size(); ++i) {
    steps.x.insert(steps.x.end(), {i == 0 ? 0 : means.x[i - 1], means.x[i]});
    steps.y.insert(steps.y.end(), 2, means.y[i]);
  }
  return steps;
}

void add_bar(BarSeries& series, const BySeed& by_seed) {
  const Interval interval = by_seed.interval();
  series.values.push_back(interval.mean);
  series.low.push_back(interval.low);
  series.high.push_back(interval.high);
}

void add_failures(ReportPage& page, const std::string& name, const Failures& failures) {
  const std::string title = "Failures of " + failures.policy + " by cause";
  ReportTable table{title + ", in % of all dialogues", {"User"}};
  Bars bars{title, "% of all dialogues", failures.users};
  for (const std::string& user : failures.users) table.rows.push_back({user});
  for (size_t cause = 0; cause < failures.causes.size(); ++cause) {
    if (std::ranges::none_of(failures.rates,
                             [&](const auto& rates) { return rates[cause].interval().mean > 0; }))
      continue;
    table.header.push_back(failures.causes[cause]);
    BarSeries& series = bars.series.emplace_back(BarSeries{failures.causes[cause]});
    for (size_t user = 0; user < failures.users.size(); ++user) {
      table.rows[user].push_back(mean_cell(failures.rates[user][cause]));
      add_bar(series, failures.rates[user][cause]);
    }
  }
  if (bars.series.empty()) return page.paragraph("No dialogue of " + failures.policy + " failed.");
  page.table(name, table);
  page.figure(name, draw_bars(bars));
}

void add_samples(ReportPage& page, const std::vector<SampleDialogue>& samples) {
  const auto first_failure =
      std::ranges::find_if(samples, [](const SampleDialogue& sample) { return !sample.cause.empty(); });
  for (auto sample = samples.begin(); sample != samples.end(); ++sample)
    page.conversation(conversation_of(*sample), sample == first_failure);
}

}  // namespace throng

#include "experiments/comparison.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/error.hpp"
#include "experiments/reports.hpp"
#include "report/printable.hpp"
#include "text/words.hpp"

namespace throng {
namespace {

struct Entrant {
  std::string name;
  const StoredRun* run;
  Digest digest;
};

/// The shortest ends of the runs' paths that tell them all apart.
Words names_of(const std::vector<StoredRun>& runs) {
  std::vector<Path> places;
  for (const StoredRun& run : runs) {
    const Path file = canonical(run.results_file());
    const Path place = file.filename() == "results.json" ? file.parent_path() : file;
    require(std::ranges::find(places, place) == places.end(), "{} is given twice",
            run.results_file().string());
    places.push_back(place);
  }
  Words names(runs.size());
  do {
    for (size_t i = 0; i < runs.size(); ++i) {
      names[i] = places[i].filename().string() + (names[i].empty() ? "" : "/" + names[i]);
      places[i] = places[i].parent_path();
    }
  } while (std::set(names.begin(), names.end()).size() < names.size());
  return names;
}

/// Empty where the results have no such entry.
std::string fact(const Entrant& entrant, const char* pointer) {
  const Json value = entrant.run->results().value(Json::json_pointer(pointer), Json(""));
  return value.is_string() ? value.get<std::string>() : value.dump();
}

Words warnings(const std::vector<Entrant>& entrants) {
  constexpr std::pair<const char*, const char*> kConditions[] = {{"/simulator_version", "simulators"},
                                                                 {"/task", "tasks or users"},
                                                                 {"/classifier", "act classifiers"},
                                                                 {"/vocabulary", "vocabularies"},
                                                                 {"/corpus/hash", "corpora"}};
  Words differing;
  for (const auto& [pointer, name] : kConditions) {
    std::set<std::string> values;
    for (const Entrant& entrant : entrants) values.insert(fact(entrant, pointer));
    if (values.size() > 1) differing.emplace_back(name);
  }
  Words lines;
  if (!differing.empty())
    lines.push_back("These runs were not measured alike. They have different " +
                    join(differing, ", and different ") + '.');
  for (const Entrant& entrant : entrants) {
    if (const std::string note = fact(entrant, "/note"); !note.empty())
      lines.push_back(entrant.name + ": " + note);
  }
  return lines;
}

ReportTable differing_settings(const std::vector<Entrant>& entrants) {
  ReportTable table{"Settings that differ", {"Setting"}};
  std::vector<std::map<std::string, std::string>> settings;
  std::set<std::string> keys;
  for (const Entrant& entrant : entrants) {
    if (!entrant.run->is_whole()) {
      table.note += fmt::format("{} has no settings or metrics beside its results. ", entrant.name);
      continue;
    }
    table.header.push_back(entrant.name);
    for (const auto& [key, value] : settings.emplace_back(entrant.run->settings())) keys.insert(key);
  }
  for (const std::string& key : keys) {
    Words values;
    for (const auto& own : settings) values.push_back(own.contains(key) ? own.at(key) : "–");
    if (std::set(values.begin(), values.end()).size() == 1) continue;
    values.insert(values.begin(), key);
    table.rows.emplace_back(values.begin(), values.end());
  }
  return table;
}

const Measure* find_measure(const Entrant& entrant, const std::string& name) {
  const auto found = std::ranges::find(entrant.digest.measures, name, &Measure::name);
  return found == entrant.digest.measures.end() ? nullptr : &*found;
}

std::set<std::string> table_titles(const std::vector<Entrant>& entrants) {
  std::set<std::string> titles;
  for (const Entrant& entrant : entrants) {
    for (const Measure& measure : entrant.digest.measures) titles.insert(measure.table);
  }
  return titles;
}

ReportTable measures_table(const std::vector<Entrant>& entrants, const std::string& title) {
  ReportTable table{title, {"Measure"}};
  if (entrants.size() > 1) {
    table.note =
        "Intervals are 95%, over seeds. A difference is paired where both runs have the same seeds, has "
        "Welch's interval where they do not, and has none where either has one seed.";
  }
  Words names;
  for (const Entrant& entrant : entrants) {
    table.header.push_back(entrant.name);
    if (&entrant != &entrants.front())
      table.header.push_back(entrant.name + " less " + entrants.front().name);
    for (const Measure& measure : entrant.digest.measures) {
      if (measure.table == title && std::ranges::find(names, measure.name) == names.end())
        names.push_back(measure.name);
    }
  }
  for (const std::string& name : names) {
    std::vector<Cell>& row = table.rows.emplace_back(1, name);
    const Measure* base = find_measure(entrants.front(), name);
    for (const Entrant& entrant : entrants) {
      const Measure* own = find_measure(entrant, name);
      row.push_back(own ? mean_cell(own->by_seed, own->decimals) : Cell());
      if (&entrant != &entrants.front())
        row.push_back(own && base ? difference_cell(difference(own->by_seed, base->by_seed), own->decimals)
                                  : Cell());
    }
  }
  return table;
}

std::vector<Chart> merged_curves(const std::vector<Entrant>& entrants) {
  std::vector<Chart> charts;
  for (const Entrant& entrant : entrants) {
    for (const Chart& own : entrant.digest.curves) {
      auto chart = std::ranges::find(charts, own.title, &Chart::title);
      if (chart == charts.end()) chart = charts.insert(chart, Chart{own.title, own.x_label, own.y_label, {}});
      for (const Series& series : own.series)
        chart->series.emplace_back(series).name = entrant.name + ": " + series.name;
    }
  }
  return charts;
}

}  // namespace

Comparison compare_runs(const std::vector<StoredRun>& runs) {
  Comparison comparison{ReportPage(fmt::format("{} runs compared", runs.size())), ""};
  comparison.summary = add_comparison(comparison.page, runs);
  return comparison;
}

std::string add_comparison(ReportPage& page, const std::vector<StoredRun>& runs) {
  const Words names = names_of(runs);
  std::map<std::string, std::vector<Entrant>> by_experiment;
  for (size_t i = 0; i < runs.size(); ++i)
    by_experiment[runs[i].experiment()].push_back({names[i], &runs[i], digest_of(runs[i])});

  Words summary;
  for (const auto& [experiment, entrants] : by_experiment) {
    page.heading("Experiment: " + experiment);
    for (const std::string& warning : warnings(entrants)) {
      page.notice(warning);
      summary.push_back(one_line(warning));
    }
    const ReportTable settings = differing_settings(entrants);
    if (!settings.rows.empty()) {
      page.table(experiment + "-settings", settings);
    } else if (entrants.size() > 1) {
      page.paragraph(settings.note.empty() ? "The settings are the same." : settings.note);
    }
    for (const std::string& title : table_titles(entrants)) {
      const ReportTable measures = measures_table(entrants, title);
      page.table(fmt::format("{}-{}", experiment, title), measures);
      summary.push_back(table_text(measures));
    }
    for (const Chart& chart : merged_curves(entrants))
      page.figure(experiment + '-' + chart.title, draw_curves(chart));
  }
  return join(summary, "\n");
}

}  // namespace throng

#include "data/records.hpp"

#include <map>
#include <nlohmann/json.hpp>

#include "data/json.hpp"
#include "data/lines.hpp"
#include "data/problems.hpp"
#include "text/spelling.hpp"
#include "text/words.hpp"

namespace throng {
namespace {

constexpr int kMaxDepth = 16;
/// Objects whose keys are data, such as reviews by their writers, would make a column of each.
constexpr size_t kMaxUnwantedColumns = 500;

std::string text_of(const Json& value, int depth) {  // NOLINT(misc-no-recursion): bounded by kMaxDepth.
  if (value.is_string()) return value.get<std::string>();
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  if (value.is_number()) return value.dump();
  require(depth < kMaxDepth, "its values are nested more than {} deep", kMaxDepth);
  Words parts;
  for (const auto& [key, part] : value.items()) {
    const std::string text = text_of(part, depth + 1);
    if (!text.empty()) parts.push_back(value.is_object() ? key + " " + text : text);
  }
  return join(parts, ", ");
}

class JsonRows {
 public:
  JsonRows(const Path& path, const Words& wanted, Problems& problems) : problems_(problems) {
    records_.origin = path.string();
    records_.unit = "entry";
    for (const std::string& name : wanted) wanted_.insert(bare_spelling(name));
  }

  void add(const Json& entry, size_t number) {
    problems_.attempt([&] {
      try {
        require(entry.is_object(), "expected an object of columns and values, and found JSON's {}",
                entry.type_name());
        cells_.clear();
        add_cells(entry, "", 0);
      } catch (const Error& error) {
        fail("{}, {} {}: {}", records_.origin, records_.unit, number, error.what());
      }
      if (cells_.empty()) return;
      Words row(records_.header.size());
      for (auto& [column, cell] : cells_) {
        row[column] = std::move(cell.text);
        if (cell.compound) records_.compound.emplace(column, records_.rows.size());
      }
      records_.rows.push_back(std::move(row));
      records_.numbers.push_back(number);
    });
  }

  Records finish() {
    for (Words& row : records_.rows) row.resize(records_.header.size());
    return std::move(records_);
  }

 private:
  struct Cell {
    std::string text;
    bool compound = false;
  };

  // NOLINTNEXTLINE(misc-no-recursion): `text_of` has bounded the depth.
  void add_cells(const Json& object, const std::string& prefix, int depth) {
    for (const auto& [key, value] : object.items()) {
      Cell cell{text_of(value, depth), value.is_object() || (value.is_array() && value.size() > 1)};
      if (const auto column = column_for(object, prefix, key)) cells_[*column] = std::move(cell);
      if (value.is_object()) add_cells(value, prefix + key + ".", depth + 1);
    }
  }

  /// "Name" in one entry is the column of "name" in another, unless an entry has both.
  std::optional<size_t> column_for(const Json& object, const std::string& prefix, const std::string& key) {
    const std::string name = prefix + key;
    if (const auto known = by_name_.find(name); known != by_name_.end()) return known->second;
    Words& header = records_.header;
    const std::string bare = bare_spelling(name);
    if (const auto alike = by_spelling_.find(prefix + bare); alike != by_spelling_.end() && !bare.empty()) {
      if (!object.contains(header[alike->second].substr(prefix.size()))) return alike->second;
    }
    if (header.size() >= kMaxUnwantedColumns && !wanted_.contains(bare)) return {};
    by_spelling_.emplace(prefix + bare, header.size());
    if (!prefix.empty()) records_.parts.insert(header.size());
    header.push_back(name);
    return by_name_[name] = header.size() - 1;
  }

  Problems& problems_;
  Records records_;
  std::set<std::string> wanted_;
  std::map<std::string, size_t> by_name_;
  std::map<std::string, size_t> by_spelling_;
  std::map<size_t, Cell> cells_;  ///< Of the entry being read.
};

/// The document itself, or its one list of objects, as in {"hotels": [...]}.
Json entries_in(Json document, const Path& path) {
  if (document.is_array()) return document;
  std::vector<Json*> lists;
  for (Json& member : document) {
    if (member.is_array() && !member.empty() && member.front().is_object()) lists.push_back(&member);
  }
  require(lists.size() == 1, "{} must hold a list of objects, one for each row", path.string());
  return std::move(*lists.front());
}

}  // namespace

Records Records::read(const Path& path, const Row& wanted, size_t most_rows, Problems& problems) {
  const auto limit = [&](size_t rows) {
    require(rows >= 1 && rows <= most_rows, "{} must have 1 to {} rows, not {}", path.string(), most_rows,
            rows);
  };
  const size_t earlier_errors = problems.errors().size();
  const auto limited = [&](Records records) {
    // Where every row was refused, the cause of that is the one to give.
    if (records.rows.empty() && problems.errors().size() > earlier_errors)
      throw Error(problems.errors()[earlier_errors]);
    limit(records.rows.size());
    return records;
  };
  const std::string extension = lower_case(path.extension().string());
  if (extension != ".json" && extension != ".jsonl") {
    Records records{CsvTable::read(path, wanted, problems, most_rows), {}, {}};
    return limited(std::move(records));
  }
  const std::string text = read_table_text(path);
  JsonRows rows(path, wanted, problems);
  size_t number = 0;
  if (extension == ".json") {
    const Json entries = entries_in(parse_json(text, path.string()), path);
    limit(entries.size());
    for (const Json& entry : entries) rows.add(entry, ++number);
  } else {
    const std::vector<TextLine> lines = read_lines(path);
    limit(lines.size());
    for (const TextLine& line : lines) {
      ++number;
      problems.attempt([&] { rows.add(parse_json(line.text, line.origin), number); });
    }
  }
  return limited(rows.finish());
}

}  // namespace throng

#include "data/settings.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "core/error.hpp"
#include "data/toml_text.hpp"

namespace throng {
namespace {

struct Document {
  Path origin;
  toml::table root;
  std::map<const toml::table*, std::set<std::string>> known;
  std::set<std::string> overridden;
};

std::string key_text(std::string_view key) {
  const auto is_bare = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-';
  };
  return !key.empty() && std::ranges::all_of(key, is_bare) ? std::string(key)
                                                           : as_toml(toml::value(std::string(key)));
}

void print_table(const toml::table& table, const std::string& prefix, std::string& out) {
  for (const auto& [key, node] : table) {
    if (!node.is_table() && !node.is_array_of_tables())
      out += fmt::format("{} = {}\n", key_text(key.str()), as_toml(node));
  }
  for (const auto& [key, node] : table) {
    const std::string name = prefix + key_text(key.str());
    if (node.is_table()) {
      out += fmt::format("\n[{}]\n", name);
      print_table(*node.as_table(), name + ".", out);
    } else if (node.is_array_of_tables()) {
      for (const toml::node& element : *node.as_array()) {
        out += fmt::format("\n[[{}]]\n", name);
        print_table(*element.as_table(), name + ".", out);
      }
    }
  }
}

}  // namespace

struct Settings::Place {
  std::shared_ptr<Document> document;
  toml::table* table;
  std::string prefix;

  [[nodiscard]] Settings below(const std::string& key, toml::table* child) const {
    return Settings(std::make_shared<Place>(Place{document, child, prefix + key + "."}));
  }

  template <class T>
  toml::node& read(const Settings& owner, const std::string& key, const std::optional<T>& fallback) const {
    document->known[table].insert(key);
    if (!table->contains(key)) {
      if (!fallback) owner.reject(key, "is missing");
      table->insert(key, *fallback);
    }
    return *table->get(key);
  }
};

Settings Settings::load(const Path& path) { return parse(read_text(path), path); }

Settings Settings::parse(std::string_view text, const Path& origin) {
  auto document = std::make_shared<Document>();
  document->origin = origin;
  try {
    document->root = toml::parse(text);
  } catch (const toml::parse_error& error) {
    fail("{}, line {}: {}", origin.string(), error.source().begin.line, error.description());
  }
  return Settings(std::make_shared<Place>(Place{document, &document->root, ""}));
}

void Settings::assign(const std::string& assignment) {
  const size_t equals = assignment.find('=');
  require(equals != std::string::npos && equals > 0, "\"{}\" is not of the form KEY=VALUE", assignment);
  const std::string key = assignment.substr(0, equals);
  const std::string value = assignment.substr(equals + 1);
  if (const size_t dot = key.find('.'); dot != std::string::npos) {
    const std::string head = key.substr(0, dot);
    const bool was_known = place_->document->known[place_->table].contains(head);
    place_->document->overridden.insert(place_->prefix + head);
    const bool sweeps = key.substr(dot + 1) == "sweep";
    if (sweeps && !(*place_->table)[head].is_table()) place_->table->erase(head);
    section(head).assign(assignment.substr(dot + 1));
    if (!was_known) place_->document->known[place_->table].erase(head);
    return;
  }
  place_->document->overridden.insert(place_->prefix + key);
  try {
    toml::parse("value = " + value).get("value")->visit([&](const auto& node) {
      place_->table->insert_or_assign(key, node);
    });
  } catch (const toml::parse_error& error) {
    set_text(key, value);
    if (value.starts_with('['))
      reject(key, fmt::format("is not a TOML list, such as [\"a\", \"b\"]: {}", error.description()));
  }
}

void Settings::set_text(const std::string& key, const std::string& value) {
  place_->table->insert_or_assign(key, value);
}

bool Settings::has(const std::string& key) const {
  place_->document->known[place_->table].insert(key);
  return place_->table->contains(key);
}

Settings Settings::section(const std::string& key) const {
  toml::table* child = place_->read(*this, key, std::optional(toml::table{})).as_table();
  if (child == nullptr) reject(key, "must be a section");
  return place_->below(key, child);
}

std::vector<Settings> Settings::sections(const std::string& key) const {
  std::vector<Settings> children;
  if (!has(key)) return children;
  toml::node& node = *place_->table->get(key);
  if (!node.is_array_of_tables()) reject(key, fmt::format("must be written as [[{}]] sections", key));
  for (toml::node& element : *node.as_array()) children.push_back(place_->below(key, element.as_table()));
  return children;
}

int64_t Settings::integer(const std::string& key, std::optional<int64_t> fallback,
                          Range<int64_t> range) const {
  const toml::node& node = place_->read(*this, key, fallback);
  const auto value = node.is_number() ? node.value<int64_t>() : std::nullopt;
  if (!value || *value < range.least || *value > range.most) {
    reject(key, fmt::format("must be a whole number from {} to {}, not {}", range.least, range.most,
                            as_toml(node)));
  }
  return *value;
}

int Settings::small_integer(const std::string& key, std::optional<int> fallback, Range<int> range) const {
  return static_cast<int>(integer(key, fallback, {range.least, range.most}));
}

double Settings::number(const std::string& key, std::optional<double> fallback, Range<double> range) const {
  const toml::node& node = place_->read(*this, key, fallback);
  const auto value = node.is_number() ? node.value<double>() : std::nullopt;
  if (!(value && *value >= range.least && *value <= range.most)) {
    reject(key,
           fmt::format("must be a number from {} to {}, not {}", range.least, range.most, as_toml(node)));
  }
  return *value;
}

bool Settings::flag(const std::string& key, bool fallback) const {
  const toml::node& node = place_->read(*this, key, std::optional(fallback));
  if (!node.is_boolean()) reject(key, "must be true or false, not " + as_toml(node));
  return node.as_boolean()->get();
}

std::string Settings::text(const std::string& key, const std::optional<std::string>& fallback) const {
  const toml::node& node = place_->read(*this, key, fallback);
  if (!node.is_string()) reject(key, "must be text in quotation marks, not " + as_toml(node));
  return node.as_string()->get();
}

Settings::Texts Settings::texts(const std::string& key, const std::optional<Texts>& fallback) const {
  std::optional<toml::array> list;
  if (fallback) {
    list.emplace();
    for (const std::string& value : *fallback) list->push_back(value);
  }
  const toml::node& node = place_->read(*this, key, list);
  if (!node.is_array()) return {text(key)};
  Texts values;
  for (const toml::node& element : *node.as_array()) {
    if (!element.is_string()) reject(key, "must hold only text in quotation marks, not " + as_toml(element));
    values.push_back(element.as_string()->get());
  }
  return values;
}

int Settings::choice(const std::string& key, const Texts& options) const {
  const std::string value = text(key, options.front());
  const auto found = std::find(options.begin(), options.end(), value);
  if (found == options.end())
    reject(key, fmt::format("must be one of {}, not \"{}\"", fmt::join(options, ", "), value));
  return static_cast<int>(found - options.begin());
}

void Settings::reject_unknown_keys() const {
  const std::set<std::string>& known = place_->document->known[place_->table];
  Texts lines;
  const auto note = [&](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      lines.emplace_back(error.what());
    }
  };
  for (const auto& [name, node] : *place_->table) {
    const std::string key(name.str());
    if (!known.contains(key)) {
      note([&] {
        reject(key, fmt::format("is not a known key; the keys here are {}", fmt::join(known, ", ")));
      });
    } else if (node.is_table()) {
      note([&] { section(key).reject_unknown_keys(); });
    } else if (node.is_array_of_tables()) {
      for (const Settings& child : sections(key)) note([&] { child.reject_unknown_keys(); });
    }
  }
  require(lines.empty(), "{}", fmt::join(lines, "\n"));
}

void Settings::reject(const std::string& key, const std::string& problem) const {
  const std::string name = place_->prefix + key;
  const toml::node* node = place_->table->get(key);
  const bool in_section = node == nullptr && !place_->prefix.empty();
  const auto line =
      in_section ? place_->table->source().begin.line : (node != nullptr ? node->source().begin.line : 0);
  if (line == 0 && place_->document->overridden.contains(name)) fail("command line: {} {}", name, problem);
  fail("{}{}: {} {}", origin().string(), line > 0 ? fmt::format(", line {}", line) : "", name, problem);
}

std::string Settings::resolved() const {
  std::string out;
  print_table(*place_->table, "", out);
  return out;
}

const Path& Settings::origin() const { return place_->document->origin; }

}  // namespace throng

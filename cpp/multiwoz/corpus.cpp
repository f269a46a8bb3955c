#include "multiwoz/corpus.hpp"

#include <map>

#include "data/archive.hpp"
#include "data/corpora.hpp"
#include "multiwoz/archive_files.hpp"
#include "multiwoz/spacy.hpp"

namespace throng::multiwoz {
namespace {

namespace fs = std::filesystem;

/// In the order in which the dictionary of values takes them.
const Words kDomains{"restaurant", "hotel", "attraction", "train", "taxi", "police", "hospital"};

Slots read_slots(Element object, std::string_view what) {
  Slots slots;
  for (const auto [slot, value] : as_object(object, what)) {
    if (!value.is_string()) continue;
    const std::string_view text = as_text(value, slot);
    if (!text.empty() && text != "not mentioned") slots.emplace_back(lowered(slot), lowered(text));
  }
  return slots;
}

Goal read_goal(Element element) {
  Goal goal;
  for (const auto [domain, value] : as_object(element, "the goal")) {
    if (!has_word(kDomains, domain) || as_object(value, domain).size() == 0) continue;
    DomainGoal& part = entry(goal, domain);
    for (const auto [key, field] : as_object(value, domain)) {
      if (key == "info") part.constraints = read_slots(field, key);
      if (key == "book") part.books = true;
      if (key != "reqt") continue;
      for (const Element slot : as_array(field, key)) part.requests.push_back(lowered(as_text(slot, key)));
    }
  }
  return goal;
}

void read_state(Element metadata, Turn& turn) {
  for (const auto [domain, value] : as_object(metadata, "metadata")) {
    const auto parts = as_object(value, domain);
    const Element book = member(parts, "book");
    Slots slots = read_slots(member(parts, "semi"), "semi");
    for (auto& slot : read_slots(book, "book")) slots.push_back(std::move(slot));
    if (!slots.empty()) turn.state.emplace_back(domain, std::move(slots));
    simdjson::dom::array booked;
    if (book["booked"].get(booked) != simdjson::SUCCESS) continue;
    for (const Element booking : booked) turn.bookings.emplace_back(domain, read_slots(booking, "booked"));
  }
}

std::string act_slot(Element name) {
  static const Slots full_names{{"addr", "address"}, {"post", "postcode"},    {"ref", "reference"},
                                {"fee", "price"},    {"depart", "departure"}, {"dest", "destination"},
                                {"ticket", "price"}};
  return renamed(full_names, lowered(as_text(name, "a slot")));
}

std::vector<Element> fields_of(Element list, size_t count, std::string_view what) {
  std::vector<Element> fields;
  for (const Element field : as_array(list, what)) fields.push_back(field);
  require(fields.size() == count, "{} must have {} fields, not {}", what, count, fields.size());
  return fields;
}

/// MultiWOZ 2.0 has the text "No Annotation" in place of the acts of some turns.
std::vector<Act> read_acts(Element element) {
  std::vector<Act> acts;
  if (element.is_string()) return acts;
  for (const auto [key, pairs] : as_object(element, "the acts")) {
    const size_t dash = key.find('-');
    require(dash != std::string_view::npos, "the act \"{}\" is not of the form Domain-Intent", key);
    Act act{lowered(key.substr(0, dash)), lowered(key.substr(dash + 1)), {}};
    for (const Element pair : as_array(pairs, key)) {
      const auto fields = fields_of(pair, 2, "an act's slot");
      act.slots.emplace_back(act_slot(fields[0]), lowered(trimmed(as_text(fields[1], "an act's value"))));
    }
    acts.push_back(std::move(act));
  }
  return acts;
}

std::vector<Span> read_spans(Element element) {
  const auto position = [](Element field) {
    int64_t value = 0;
    require(field.get(value) == simdjson::SUCCESS && std::abs(value) < 1'000'000,
            "a span's ends must be positions of words");
    return static_cast<int>(value);
  };
  std::vector<Span> spans;
  for (const Element span : as_array(element, "span_info")) {
    const auto fields = fields_of(span, 5, "a span");
    spans.push_back({act_slot(fields[1]), position(fields[3]), position(fields[4])});
  }
  return spans;
}

/// Speakers alternate. Their metadata does not tell them apart, as a few users' turns have some.
std::vector<Turn> read_turns(Element log, bool is_spaced) {
  std::vector<Turn> turns;
  Turn turn;
  bool is_reply = false;
  for (const Element element : as_array(log, "the log")) {
    const auto fields = as_object(element, "a turn");
    const std::string_view text = as_text(member(fields, "text"), "a turn's text");
    (is_reply ? turn.reply : turn.user) = lowered(is_spaced ? single_spaced(text) : spacy_spaced(text));
    if (is_reply) {
      read_state(member(fields, "metadata"), turn);
      for (const auto [key, value] : fields) {
        if (key == "dialog_act") turn.acts = read_acts(value);
        if (key == "span_info") turn.spans = read_spans(value);
      }
      turns.push_back(std::exchange(turn, {}));
    }
    is_reply = !is_reply;
  }
  return turns;
}

std::vector<Slots> read_table(ArchiveFiles& files, const std::string& domain) {
  const std::string name = domain + "_db.json";
  std::vector<Slots> rows;
  if (domain == "taxi") {  // This file is not valid JSON.
    const std::string text = files.take(name);
    for (const std::string_view word : Regex(R"((?<=["'])[a-z]+(?=["']))").find_all(text)) {
      rows.push_back({{"car", std::string(word)}});
    }
    return rows;
  }
  const JsonDocument document = files.parse(name);
  for (const Element element : as_array(document.root(), files.origin(name))) {
    Slots& row = rows.emplace_back();
    for (const auto [slot, value] : as_object(element, "a row of " + name)) {
      if (value.is_string()) row.emplace_back(slot, as_text(value, slot));
    }
  }
  return rows;
}

class CorpusReader {
 public:
  CorpusReader(const Path& archive, std::optional<Split> only) : files_(archive), only_(only) {}

  Corpus read(const std::vector<Path>& split_files) {
    for (const Path& path : split_files) {
      add_dialogues(JsonDocument(read_split_file(path), path.string()), path.string(), true);
    }
    add_dialogues(files_.parse("data.json"), files_.origin("data.json"), false);
    if (files_.has("dialogue_acts.json")) add_separate_acts("dialogue_acts.json");
    Corpus corpus;
    for (auto& [id, dialogue] : dialogues_) corpus.dialogues.push_back(std::move(dialogue));
    for (const std::string& domain : kDomains) entry(corpus.databases, domain) = read_table(files_, domain);
    return corpus;
  }

 private:
  static std::string read_split_file(const Path& path) {
    if (path.extension() != ".zip") return read_unpacked_text(path);
    auto members = read_archive_members(path, [](const Path& name) {
      return name.extension() == ".json" && !name.filename().string().starts_with('.');
    });
    require(members.size() == 1, "{} must hold one JSON file, not {}", path.string(), members.size());
    return std::move(members.begin()->second);
  }

  void add_dialogues(const JsonDocument& document, const std::string& origin, bool is_spaced) {
    for_each_dialogue(document, origin, [&](std::string_view name, Element value) {
      const std::string id = dialogue_id(name);
      const Split split = files_.split_of(id);
      if (only_.value_or(split) != split || dialogues_.contains(id) || has_no_acts(id)) return;
      const auto fields = as_object(value, "it");
      dialogues_[id] = {id, split, read_goal(member(fields, "goal")),
                        read_turns(member(fields, "log"), is_spaced)};
    });
  }

  /// MultiWOZ 2.0 keeps the acts apart, by the number of the reply, from 1.
  void add_separate_acts(const std::string& name) {
    for_each_dialogue(files_.parse(name), files_.origin(name), [&](std::string_view id, Element value) {
      const auto found = dialogues_.find(dialogue_id(id));
      if (found == dialogues_.end()) return;
      std::vector<Turn>& turns = found->second.turns;
      for (const auto [key, acts] : as_object(value, "it")) {
        const int number = small_number(key);
        if (number < 1 || number > std::ssize(turns) || turns[number - 1].acts) continue;
        turns[number - 1].acts = read_acts(acts);
      }
    });
  }

  ArchiveFiles files_;
  std::optional<Split> only_;
  std::map<std::string, Dialogue> dialogues_;
};

}  // namespace

const char* split_name(Split split) {
  return split == Split::kTrain ? "train" : (split == Split::kDev ? "dev" : "test");
}

std::string dialogue_id(std::string_view name) {
  std::string id = lowered(trimmed(name));
  if (id.ends_with(".json")) id.resize(id.rfind('.'));
  return id;
}

bool has_no_acts(std::string_view id) {
  return is_one_of(id, {"pmul4707", "pmul2245", "pmul4776", "pmul3872", "pmul4859"});
}

Path fetched_file(const Path& data_folder, const Path& name, std::string_view download) {
  Path path = data_folder / name;
  if (!fs::exists(path)) path += ".gz";
  require(fs::exists(path), "{} is missing; run `throng data fetch {}`, or name the folder with --data",
          (data_folder / name).string(), download);
  return path;
}

CorpusSource CorpusSource::fetched(const Path& data_folder) {
  return {fetched_file(data_folder, multiwoz21_files().front().path),
          {fetched_file(data_folder, kConvlabDevFile), fetched_file(data_folder, kConvlabTestFile)}};
}

Slots CorpusSource::hashes() const {
  std::vector<Path> files = fs::is_directory(archive) ? unpacked_files(archive) : std::vector{archive};
  files.insert(files.end(), split_files.begin(), split_files.end());
  Slots result;
  for (const Path& file : files) result.emplace_back(file.filename().string(), sha256(read_bytes(file)));
  return result;
}

bool CorpusSource::is_official() const {
  return file_has_hash(archive, multiwoz21_files().front().remote.hash);
}

Corpus read_corpus(const CorpusSource& source, std::optional<Split> only) {
  return CorpusReader(source.archive, only).read(source.split_files);
}

}  // namespace throng::multiwoz

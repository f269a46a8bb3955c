#include "dialogue/wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

#include "dialogue/agenda.hpp"
#include "dialogue/loading.hpp"
#include "text/regex.hpp"

namespace throng {
namespace {

/// A voice that needs a model has the second kind of factory, and is made only on request.
struct VoiceKind {
  const char* name;
  decltype(&make_template_voice) make;
  decltype(&make_generation_voice) train;
};

constexpr VoiceKind kVoiceKinds[] = {
    {"templates", make_template_voice, nullptr},
    {"retrieval", make_retrieval_voice, nullptr},
    {"generation", nullptr, make_generation_voice},
};

const VoiceKind& kind_of(const Settings& user) {
  Words names;
  for (const VoiceKind& kind : kVoiceKinds) names.emplace_back(kind.name);
  return kVoiceKinds[user.choice("wording", names)];
}

std::unique_ptr<Voice> make_voice(const Task& task, const Path& file, Backend& backend) {
  const Settings settings = Settings::load(file);
  require(!settings.has("model"), "{} has a network, and no wording of its own", file.string());
  const VoiceKind& kind = kind_of(settings);
  Problems problems;
  auto voice = kind.make != nullptr ? kind.make(task, settings, problems)
                                    : kind.train(task.schema, settings, task.paths, backend);
  settings.reject_unknown_keys();
  return voice;
}

class UserCompiler {
 public:
  /// `sources`, if given, is told where each sentence came from.
  UserCompiler(Task& task, const Path& file, std::unique_ptr<Voice> voice,
               std::vector<Loading::Sentence>* sources = nullptr)
      : task_(task),
        sources_(sources),
        file_(file.string()),
        voice_(std::move(voice)),
        longest_value_(longest_values(task.tables)) {}

  /// An agenda user has few replies to each system act. A network may give any, and to a goodbye too.
  Wording compile(bool for_network) {
    TaskTables& tables = task_.tables;
    Wording wording;
    for (const Slot* slot : task_.schema.value_slots(tables.askable())) {
      wording.indifference[slot->index] =
          add_candidates(voice_->indifference(*slot), {UserAct::kInformType, 0});
    }
    longest_clause_ = longest_sentence_;
    wording.menus = static_cast<int32_t>(tables.menus.size());
    tables.menus.resize(tables.menus.size() + static_cast<size_t>(tables.system_sentences()) * kUserActs,
                        kNone);
    std::vector<SystemTurn> turns = every_system_turn(task_);
    if (for_network) {
      turns.push_back({SystemAct::kGoodbye});
      wording.no_preference = sentence_for({"i do not care."}, {});
    }
    for (const SystemTurn& heard : turns) {
      // The published networks inform in the words of the opening at every turn.
      const std::string context =
          voice_->listen(for_network ? SystemAct::kStart : heard.act, task_.system_text(heard));
      for (uint32_t acts = for_network ? bit(kUserActs) - 1 : agenda_replies(heard.act); acts != 0;
           acts &= acts - 1) {
        const int act = lowest_bit(acts);
        tables.menus[wording.menus + tables.sentence_of(heard) * kUserActs + act] =
            menu_for(context, static_cast<UserAct>(act));
      }
    }
    return wording;
  }

 private:
  int32_t menu_for(const std::string& context, UserAct act) {
    std::vector<Range>& choices = task_.tables.choices;
    const auto [menu, is_new] = menus_.try_emplace({context, act}, choices.size());
    if (is_new) {
      for (const SlotSet slots : task_.schema.slot_sets(act))
        choices.push_back(add_candidates(voice_->replies({act, slots}), {act, slots}));
    }
    return menu->second;
  }

  Range add_candidates(const std::vector<WeightedSentence>& options, UserTurn turn) {
    std::vector<Candidate>& candidates = task_.tables.candidates;
    const Range range{static_cast<int32_t>(candidates.size()), static_cast<int32_t>(options.size())};
    double total = 0;
    for (const WeightedSentence& option : options) total += option.weight;
    double so_far = 0;
    for (const WeightedSentence& option : options) {
      so_far += option.weight;
      candidates.push_back({sentence_for(option, turn), static_cast<float>(so_far / total)});
    }
    return range;
  }

  int32_t sentence_for(const WeightedSentence& sentence, UserTurn turn) {
    const std::string& text = sentence.text;
    const auto [entry, is_new] = sentences_.try_emplace({text, turn.act, turn.slots});
    if (!is_new) return entry->second;
    entry->second = task_.add_sentence(text, turn.act, turn.slots);
    const Range pieces = task_.tables.sentences[entry->second].pieces;
    int length = 0;
    for (const int32_t piece : std::span(task_.tables.pieces).subspan(pieces.first, pieces.count)) {
      length += piece < 0 ? longest_value_[-1 - piece] : 1;
    }
    longest_sentence_ = std::max(longest_sentence_, length);
    if (turn.act == UserAct::kInformType) length += longest_clause_;
    const std::string origin = sentence.origin.empty() ? file_ : std::string(sentence.origin);
    if (length > kMaxTokens) {
      Words longest;
      for (const Slot* slot : task_.schema.value_slots(task_.tables.sentences[entry->second].slots))
        longest.push_back(
            fmt::format("; the longest \"{}\" has {}", slot->name, longest_value_[slot->index]));
      fail("{}: with its values, \"{:.200}\" can reach {} words and marks; the limit is {}{}", origin, text,
           length, kMaxTokens, join(longest, ""));
    }
    if (sources_ != nullptr) sources_->push_back({entry->second, turn, origin});
    return entry->second;
  }

  Task& task_;
  std::vector<Loading::Sentence>* sources_;
  std::string file_;
  std::unique_ptr<Voice> voice_;
  std::map<std::pair<std::string, UserAct>, int32_t> menus_;
  std::map<std::tuple<std::string, UserAct, SlotSet>, int32_t> sentences_;
  std::array<int, kValueSlots> longest_value_;
  int longest_sentence_ = 0;
  int longest_clause_ = 0;
};

void add_user(Task& task, const std::string& name, const Wording& wording, const std::string& signature = "",
              const std::string& description = "") {
  task.tables.wordings.push_back(wording);
  task.users.push_back(name);
  task.user_signatures.push_back(signature);
  task.user_descriptions.push_back(description);
  std::erase(task.users_on_request, name);
}

/// A hash of the sentences from `first` on, and of `more`.
std::string sentences_signature(const Task& task, size_t first, std::string more) {
  for (const ActExample& sentence : std::span(task.sentences).subspan(first)) more += "\n" + sentence.text;
  return sha256(more).substr(0, 16);
}

std::string read_system_sentence(const Task& task, SystemAct act, const Settings& system) {
  const bool unused = task.tables.booking_slots == 0 && answers(act, UserAct::kMakeReservation);
  const std::string key = kSystemActNames[index_of(act)];
  std::string sentence = system.text(key, unused ? std::optional<std::string>("") : std::nullopt);
  Fields fields;
  if (is_one_of(act, SystemAct::kAskType, SystemAct::kAskReservationInfo)) fields["slots"];
  for (const Slot& slot : task.schema.slots()) {
    if (slot.in_database() && is_one_of(act, SystemAct::kPresentResult, SystemAct::kProvideInfo))
      fields[slot.name];
  }
  fill_fields(sentence, fields, system, key);
  return sentence;
}

void add_user_file(Task& task, const Path& file, Loading& loading) {
  static const Regex plain_name(R"(^[\w-]+\z)");
  const std::string name = file.stem().string();
  require(plain_name.contains_match(name), "{}: a user's name has only letters, digits, _ and -",
          file.string());
  const Settings settings = Settings::load(file);
  const auto make = settings.has("model") ? nullptr : kind_of(settings).make;
  if (make == nullptr) return task.users_on_request.push_back(name);
  auto voice = make(task, settings, loading.problems);
  loading.problems.check_keys(settings);
  if (voice == nullptr) return;
  add_user(task, name, UserCompiler(task, file, std::move(voice), &loading.sentences).compile(false));
}

}  // namespace

void read_system_wording(Task& task, const Settings& system, Problems& problems) {
  task.system_wording[index_of(SystemAct::kStart)] = "<start>";
  for (int act = 1; act < kSystemActs; ++act)
    problems.attempt(
        [&] { task.system_wording[act] = read_system_sentence(task, static_cast<SystemAct>(act), system); });
}

std::vector<SystemTurn> every_system_turn(const Task& task) {
  std::vector<SystemTurn> turns = {{SystemAct::kStart},
                                   {SystemAct::kNoMatch},
                                   {SystemAct::kNoOther},
                                   {SystemAct::kBookingSuccess},
                                   {SystemAct::kBookingFail}};
  for (SlotSet asked = 1; asked <= task.tables.askable(); ++asked)
    turns.push_back({SystemAct::kAskType, asked});
  for (const SlotSet asked : task.schema.slot_sets(UserAct::kMakeReservation)) {
    if (asked != 0) turns.push_back({SystemAct::kAskReservationInfo, asked});
  }
  for (int row = 0; row < task.tables.row_count; ++row) {
    turns.push_back({SystemAct::kPresentResult, 0, row});
    turns.push_back({SystemAct::kProvideInfo, 0, row});
  }
  return turns;
}

void add_users(Task& task, Loading& loading) {
  Problems& problems = loading.problems;
  const Path folder = task.paths.task / "users";
  std::set<Path> entries;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) entries.insert(entry.path());
  size_t files = 0;
  for (const Path& file : entries) {
    const std::string name = file.filename().string();
    if (name.starts_with('.')) continue;
    if (file.extension() == ".toml") {
      ++files;
      problems.attempt([&] { add_user_file(task, file, loading); });
    } else if (name.ends_with(".TOML") || name.ends_with(".toml.txt")) {
      problems.warn("{}: this is no user, because its name does not end in .toml", file.string());
    }
  }
  if (files == 0) {
    problems.error("{} has no users: each is a .toml file there", folder.string());
  } else if (files == task.users_on_request.size()) {
    problems.error("{} needs a user with templates or retrieval", folder.string());
  }
}

void add_trained_wording(Task& task, const std::string& user, Backend& backend) {
  const Path file = task.user_file(user);
  const size_t first = task.sentences.size();
  const Wording wording = UserCompiler(task, file, make_voice(task, file, backend)).compile(false);
  add_user(task, user, wording, sentences_signature(task, first, ""), "the agenda, worded by a GRU");
}

void add_model_wording(Task& task, const std::string& user, const TrainedUser& trained,
                       const std::string& voice, Backend& backend) {
  const size_t first = task.sentences.size();
  Wording wording;
  if (!voice.empty()) {
    task.require_users({voice});
    const Path file = task.user_file(voice);
    wording = UserCompiler(task, file, make_voice(task, file, backend)).compile(true);
  }
  wording.mind = trained.mind;
  wording.second_choice = trained.second_choice;
  wording.model = static_cast<int32_t>(task.models.size());
  task.models.push_back(trained.make);
  add_user(task, user, wording, sentences_signature(task, first, trained.signature), trained.description);
}

std::array<int, kValueSlots> longest_values(const TaskTables& tables) {
  std::array<int, kValueSlots> longest{};
  for (int slot = 0; slot < kValueSlots; ++slot) {
    const auto allow = [&](ValueId value) {
      longest[slot] = std::max(longest[slot], tables.values[value].pieces.count);
    };
    allow(kDontCare);
    for (const Goal& goal : tables.goals) {
      allow(goal.first[slot]);
      allow(goal.second[slot]);
    }
    const Range invented = tables.invented[slot];
    for (int i = 0; i < invented.count; ++i) allow(tables.invented_values[invented.first + i]);
  }
  return longest;
}

Words signature_of(const Schema& schema, UserTurn turn) {
  Words parts;
  for (const Slot* slot : schema.slots_of(turn.act, turn.slots))
    parts.push_back(slot->takes_value() ? slot->placeholder : slot->name);
  std::sort(parts.begin(), parts.end());
  parts.insert(parts.begin(), kUserActNames[index_of(turn.act)]);
  return parts;
}

std::string fill_fields(const std::string& pattern, const Fields& fields) {
  static const Regex parts(R"(\{[^{}]*\}|[^{]+|\{)");
  std::string text;
  for (const std::string_view part : parts.find_all(pattern)) {
    if (!part.starts_with('{') || part.size() == 1) {
      text += part;
      continue;
    }
    const auto field = fields.find(std::string(part.substr(1, part.size() - 2)));
    if (field == fields.end()) {
      Words names;
      for (const auto& entry : fields) names.push_back("{" + entry.first + "}");
      fail("has the field {}, and may have {}", part, names.empty() ? "none" : join(names, ", "));
    }
    text += field->second;
  }
  return text;
}

std::string fill_fields(const std::string& pattern, const Fields& fields, const Settings& settings,
                        const std::string& key) {
  try {
    return fill_fields(pattern, fields);
  } catch (const Error& error) {
    settings.reject(key, error.what());
  }
}

std::string fill_only_field(const std::string& pattern, const std::string& name, const std::string& value,
                            const Settings& settings, const std::string& key) {
  if (pattern.find("{" + name + "}") == std::string::npos)
    settings.reject(key, "needs {" + name + "} in \"" + pattern + "\"");
  return fill_fields(pattern, {{name, value}}, settings, key);
}

std::string spoken_list(const Words& items, const std::string& separator, const std::string& last_separator) {
  if (items.size() < 2) return join(items);
  return join({items.begin(), items.end() - 1}, separator) + last_separator + items.back();
}

}  // namespace throng

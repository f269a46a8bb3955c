#include "chat/study.hpp"

#include <algorithm>
#include <set>

#include "data/json_fields.hpp"
#include "experiments/stored_run.hpp"
#include "text/words.hpp"

namespace throng::chat {

THRONG_JSON_FIELDS(Turn, said, answer, heard, state, database, acts, wrote, farewell)
THRONG_JSON_FIELDS(SystemChoice, task, policy, classifier, dtype, reversed_train_times)
THRONG_JSON_FIELDS(Subject, name, system, signature)
THRONG_JSON_FIELDS(Item, subject, simulated)
THRONG_JSON_FIELDS(Round, goal, simple, items)
THRONG_JSON_FIELDS(Rater, name, rounds)
THRONG_JSON_FIELDS(Plan, id, task, of_users, seed, subjects, raters)
THRONG_JSON_FIELDS(Record, turns, ended, answers)

namespace {

constexpr int kFormat = 1;
constexpr const char* kPlanFile = "study.json";

/// The criteria of the MUST paper's appendix B.5.
constexpr Question kSystemQuestions[] = {
    {"understood", "Did the system understand your goal, so that what it noted is right?"},
    {"informed", "Did it give all the information that you asked for, or the booking?"},
    {"matched", "Was each of its replies of a kind that answers what you had just said?"}};

/// The scales of its table 13.
constexpr Question kUserQuestions[] = {
    {"fluency", "Fluency: how natural and correct are the user's sentences?"},
    {"coherence", "Coherence: how well do the user's turns follow from what went before?"},
    {"goal adherence", "Goal adherence: how well does the user keep to the goal?"},
    {"diversity", "Diversity: how varied is the user's language?"},
    {"overall", "Overall: how good is this user?"}};

std::string text_of(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

void write_stored(const Path& file, const Json& fields) {
  Json stored = {{"format", kFormat}};
  stored.update(fields);
  write_atomically(file, text_of(stored, 1) + "\n");
}

void read_stored(const Path& file, const std::function<void(const Json&)>& read) {
  const Json stored = read_json(file);
  blame_damage_on(file.string(), [&] {
    const int format = stored.at("format");
    require(format <= kFormat, "{} has format {}, and this release reads up to {}", file.string(), format,
            kFormat);
    read(stored);
  });
}

bool has_each_subject_once(const Plan& plan, const Round& round) {
  std::set<int> met;
  for (const Item& item : round.items) met.insert(item.subject);
  const size_t count = plan.subjects.size();
  return count > 0 && round.items.size() == count && met.size() == count && *met.begin() == 0 &&
         *met.rbegin() + 1 == std::ssize(met);
}

bool is_sound(const Plan& plan, const Record& record, bool last) {
  const size_t asked = plan.questions().size();
  const auto in_range = [&](int answer) {
    return answer >= plan.least_answer() && answer <= plan.most_answer();
  };
  return (last ? record.answers.size() <= asked : record.answers.size() == asked) &&
         std::ranges::all_of(record.answers, in_range) && (record.ended || record.answers.empty()) &&
         (plan.of_users ? record.ended : !record.ended || !record.turns.empty());
}

}  // namespace

std::span<const Question> Plan::questions() const {
  return of_users ? std::span<const Question>(kUserQuestions) : kSystemQuestions;
}

bool Study::is_in(const Path& folder) { return exists(folder / kPlanFile); }

void Study::require_room(const Path& folder) {
  require(!exists(folder) || (is_directory(folder) && std::filesystem::is_empty(folder)),
          "{} is not an empty folder: choose another --out", folder.string());
}

void Study::create(const Path& folder, Plan plan) {
  require_room(folder);
  plan.id = sha256(text_of(plan)).substr(0, 16);
  write_stored(folder / kPlanFile, plan);
}

Study::Study(Path folder) : folder_(std::move(folder)) {
  require(is_in(folder_), "{} is not a study's folder: it has no {}; `throng chat plan` makes one",
          folder_.string(), kPlanFile);
  const Path file = folder_ / kPlanFile;
  read_stored(file, [&](const Json& stored) { stored.get_to(plan_); });
  for (const Rater& rater : plan_.raters) {
    const auto is_whole = [&](const Round& round) { return has_each_subject_once(plan_, round); };
    require(!rater.rounds.empty() && std::ranges::all_of(rater.rounds, is_whole),
            "{} is damaged: {} does not have every subject once for each goal", file.string(), rater.name);
  }
}

int Study::rater_named(const std::string& name) const {
  Words names;
  for (const Rater& rater : plan_.raters) {
    if (lower_case(rater.name) == lower_case(name)) return static_cast<int>(names.size());
    names.push_back(rater.name);
  }
  fail("the study has no rater named \"{}\"; its raters are {}", name, join(names, ", "));
}

Path Study::answers_file(int rater) const {
  return folder_ / "answers" / fmt::format("rater-{}.json", rater + 1);
}

std::vector<Record> Study::records(int rater) const {
  const Path file = answers_file(rater);
  std::vector<Record> records;
  if (!exists(file)) return records;
  const Rater& owner = plan_.raters[rater];
  read_stored(file, [&](const Json& stored) {
    require(stored.at("study") == plan_.id && stored.at("rater") == owner.name,
            "{} holds the answers of another study or another rater", file.string());
    stored.at("records").get_to(records);
  });
  for (size_t at = 0; at < records.size(); ++at) {
    require(at < plan_.items_of(owner) && is_sound(plan_, records[at], at + 1 == records.size()),
            "{} is damaged: record {} does not fit the study", file.string(), at + 1);
  }
  return records;
}

void Study::save(int rater, const std::vector<Record>& records) const {
  write_stored(answers_file(rater),
               {{"study", plan_.id}, {"rater", plan_.raters[rater].name}, {"records", records}});
}

std::string dialogues_json(const Dialogues& dialogues) {
  Json out;
  out["dialogues"] = dialogues;
  return text_of(out);
}

std::string progress_json(const Study& study, int rater) {
  const Plan& plan = study.plan();
  const auto finished = std::ranges::count(study.records(rater), plan.questions().size(),
                                           [](const Record& record) { return record.answers.size(); });
  return text_of({{"rater", plan.raters[rater].name},
                  {"finished", finished},
                  {"dialogues", plan.items_of(plan.raters[rater])}});
}

std::string plan_json(const Plan& plan) {
  Json out = {{"study", plan.id}};
  for (const Rater& rater : plan.raters) out["dialogues"][rater.name] = plan.items_of(rater);
  return text_of(out);
}

std::string signature_of(const System& system, const SystemChoice& choice) {
  std::set<Path> files;
  if (!choice.is_scripted() && std::filesystem::is_directory(choice.policy)) {
    for (const auto& entry : std::filesystem::directory_iterator(choice.policy)) {
      const Path& file = entry.path();
      if (file.extension() == ".json" || file.extension() == ".safetensors") files.insert(file);
    }
  } else if (!choice.is_scripted()) {
    files.insert(choice.policy);
  }
  std::string parts = system.signature();
  for (const Path& file : files) parts += sha256(read_bytes(file));
  return sha256(parts).substr(0, 16);
}

}  // namespace throng::chat

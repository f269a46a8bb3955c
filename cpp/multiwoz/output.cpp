#include "multiwoz/output.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "data/json.hpp"
#include "report/text_table.hpp"

namespace throng::multiwoz {
namespace {

constexpr int kFormat = 1;

std::string dumped(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json json_of(const Slots& slots) {
  Json json = Json::object();
  for (const auto& [slot, value] : slots) json[slot] = value;
  return json;
}

Json json_of(const Interval& figure) {
  return {{"value", figure.mean}, {"low", figure.low}, {"high", figure.high}};
}

Json json_of(const CorpusIdentity& corpus) {
  return {{"hash", corpus.hash()}, {"official_archive", corpus.official}, {"files", json_of(corpus.files)}};
}

std::string line_of(const CorpusIdentity& corpus) {
  return fmt::format("corpus: {:.16}, {} MultiWOZ 2.1 archive\n", corpus.hash(),
                     corpus.official ? "from the official" : "not from the official");
}

std::string cell(const Interval& figure, int digits = 1) {
  return fmt::format("{1:.{0}f} ({2:.{0}f} to {3:.{0}f})", digits, figure.mean, figure.low, figure.high);
}

Ordered<Agreement> measured_parts(const RebuildQuality& quality) {
  Ordered<Agreement> parts{
      {"spans", quality.spans}, {"references", quality.references}, {"act_slots", quality.act_slots}};
  std::erase_if(parts, [](const auto& part) { return part.second.annotated == 0; });
  return parts;
}

/// A JSON object with a dialogue on each line.
template <class Dialogues, class Member>
std::string by_lines(const Dialogues& dialogues, Member member) {
  std::string text;
  for (const auto& dialogue : dialogues) {
    const auto [id, value] = member(dialogue);
    text.append(text.empty() ? "\n" : ",\n").append(dumped(id)).append(":").append(dumped(value));
  }
  return "{" + text + "\n}";
}

}  // namespace

std::string scores_text(const Scores& scores, const CorpusIdentity& corpus, bool failures) {
  std::string text = fmt::format("scorer: {}, on {} dialogues with {} turns\n{}", scores.scorer,
                                 scores.verdicts.size(), scores.turns, line_of(corpus));
  for (const auto& [name, source] : scores.inputs) text += fmt::format("{}: {}\n", name, source);
  std::vector<TableRow> rows{
      {"all", std::to_string(scores.verdicts.size()), cell(scores.inform), cell(scores.success)}};
  for (const auto& [domain, part] : scores.domains) {
    rows.push_back({domain, std::to_string(part.dialogues), cell(part.inform), cell(part.success)});
  }
  text += fmt::format("\n{}\nBLEU {}, combined {}; in brackets, 95% intervals\n",
                      text_table({"domain", "dialogues", "inform", "success"}, rows), cell(scores.bleu, 2),
                      cell(scores.combined, 2));
  for (const DialogueVerdict& verdict : scores.verdicts) {
    if (failures && !verdict.succeeds()) text += fmt::format("{}  {}\n", verdict.id, verdict.reason());
  }
  return text;
}

std::string scores_json(const Scores& scores, const CorpusIdentity& corpus) {
  Json json{{"format", kFormat},
            {"scorer", scores.scorer},
            {"corpus", json_of(corpus)},
            {"inputs", json_of(scores.inputs)},
            {"warnings", scores.warnings},
            {"dialogues", scores.verdicts.size()},
            {"turns", scores.turns},
            {"inform", json_of(scores.inform)},
            {"success", json_of(scores.success)},
            {"bleu", json_of(scores.bleu)},
            {"combined", json_of(scores.combined)},
            {"domains", Json::object()},
            {"failures", Json::object()}};
  for (const auto& [domain, part] : scores.domains) {
    json["domains"][domain] = {
        {"dialogues", part.dialogues}, {"inform", json_of(part.inform)}, {"success", json_of(part.success)}};
  }
  for (const DialogueVerdict& verdict : scores.verdicts) {
    if (!verdict.succeeds()) json["failures"][verdict.id] = verdict.reason();
  }
  return dumped(json) + "\n";
}

std::string summary_text(const PreparedCorpus& corpus, const Ordered<RebuildQuality>& quality) {
  const RebuildCounts& counts = corpus.rebuilt;
  std::string text = fmt::format(
      "{}{} dialogues with {} turns\n"
      "rebuilt: {} spans ({} references) in {} turns, and {} slots of {} acts\n"
      "turns whose acts are unknown: {}\n",
      line_of(corpus.identity), corpus.dialogues.size(), counts.turns, counts.spans, counts.references,
      counts.turns_without_spans, counts.act_slots, counts.acts_without_slots, counts.turns_without_acts);
  std::vector<TableRow> rows;
  for (const auto& [hidden, measured] : quality) {
    for (const auto& [name, part] : measured_parts(measured)) {
      rows.push_back({hidden, name, std::to_string(part.annotated), fmt::format("{:.1f}", part.precision()),
                      fmt::format("{:.1f}", part.recall())});
    }
  }
  if (!rows.empty())
    text += "\n" + text_table({"hidden", "rebuilt", "annotated", "precision", "recall"}, rows);
  return text;
}

std::string summary_json(const PreparedCorpus& corpus, const Ordered<RebuildQuality>& quality) {
  const RebuildCounts& counts = corpus.rebuilt;
  Json json{{"format", kFormat},
            {"corpus", json_of(corpus.identity)},
            {"dialogues", corpus.dialogues.size()},
            {"turns", counts.turns},
            {"turns_without_spans", counts.turns_without_spans},
            {"turns_without_acts", counts.turns_without_acts},
            {"acts_without_slots", counts.acts_without_slots},
            {"rebuilt_spans", counts.spans},
            {"rebuilt_references", counts.references},
            {"rebuilt_act_slots", counts.act_slots}};
  for (const auto& [hidden, measured] : quality) {
    for (const auto& [name, part] : measured_parts(measured)) {
      json["hidden"][hidden][name] = {
          {"annotated", part.annotated}, {"precision", part.precision()}, {"recall", part.recall()}};
    }
  }
  return dumped(json) + "\n";
}

void write_prepared(const Path& path, const PreparedCorpus& corpus) {
  const std::string dialogues = by_lines(corpus.dialogues, [](const PreparedDialogue& dialogue) {
    Json json{{"split", split_name(dialogue.split)}, {"log", Json::array()}};
    for (const PreparedTurn& turn : dialogue.turns) {
      json["log"].push_back(json_of(Slots{{"user", turn.user},
                                          {"resp", turn.response},
                                          {"constraint", turn.belief},
                                          {"sys_act", turn.acts},
                                          {"turn_domain", "[" + join(turn.domains, "] [") + "]"},
                                          {"pointer", turn.pointer},
                                          {"db", turn.matches}}));
    }
    return std::pair(dialogue.id, std::move(json));
  });
  write_atomically(path, "{\"summary\":" + summary_json(corpus, {}) + ",\"dialogues\":" + dialogues + "}\n");
}

void write_predictions(const Path& path, const Predictions& predictions) {
  const std::string text = by_lines(predictions, [](const auto& dialogue) {
    Json turns = Json::array();
    for (const PredictedTurn& turn : dialogue.second) {
      Json json{{"response", turn.response}};
      if (turn.state) json["state"] = Json::object();
      for (const auto& [domain, slots] : turn.state.value_or(State())) json["state"][domain] = json_of(slots);
      if (turn.active_domains) json["active_domains"] = *turn.active_domains;
      turns.push_back(std::move(json));
    }
    return std::pair(dialogue.first, std::move(turns));
  });
  write_atomically(path, text + "\n");
}

}  // namespace throng::multiwoz

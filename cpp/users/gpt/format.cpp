#include "users/gpt/format.hpp"

#include <algorithm>
#include <array>

#include "text/regex.hpp"

namespace throng::gpt {
namespace {

constexpr const char* kEndOfGoal = "[eos_goal]";
constexpr std::array kEndsOfFields = {"[eos_constraint]", "[eos_book]", "[eos_select]", "[eos_recommend]",
                                      kEndOfSpan};

std::string act_word(UserAct act) { return std::string("[") + kUserActNames[index_of(act)] + "]"; }

/// The delimiters and the acts, which are never spoken.
const Words& marks() {
  static const Words words = [] {
    Words all = {kEndOfSystem, kEndOfGoal, kEndOfActs, kEndOfSentence};
    all.insert(all.end(), kEndsOfFields.begin(), kEndsOfFields.end());
    for (int act = 0; act < kUserActs; ++act) all.push_back(act_word(static_cast<UserAct>(act)));
    return all;
  }();
  return words;
}

std::string named(const std::string& heading, const std::vector<const Slot*>& slots) {
  std::string text = heading + " ";
  for (const Slot* slot : slots) text += slot->name + " ";
  return text;
}

template <class Visit>
void for_each_word(std::string_view text, const Visit& visit) {
  constexpr std::string_view kSpaces = " \t\r\n";
  for (size_t end = 0, start = 0; (start = text.find_first_not_of(kSpaces, end)) != std::string_view::npos;) {
    end = text.find_first_of(kSpaces, start);
    visit(text.substr(start, end - start));
  }
}

std::optional<UserAct> leading_act(const Words& words) {
  for (const UserAct act :
       {UserAct::kAskInfo, UserAct::kAnythingElse, UserAct::kChangeReservation, UserAct::kMakeReservation,
        UserAct::kInformTypeChange, UserAct::kInformType, UserAct::kGoodbye}) {
    if (std::ranges::count(words, act_word(act)) > 0) return act;
  }
  return std::nullopt;
}

bool speaks_only_of_booking(const std::string& sentence) {
  static const Regex booking(R"(\b(book|reserv))");
  static const Regex browsing(R"(\b(else|others?|another|different|alternatives?)\b)");
  return booking.contains_match(sentence) && !browsing.contains_match(sentence);
}

}  // namespace

std::vector<AddedToken> added_tokens(const Schema& schema) {
  std::vector<AddedToken> tokens;
  for (const std::string& word : marks()) tokens.push_back({spaced(word)});
  for (const Slot& slot : schema.slots()) {
    if (slot.takes_value()) tokens.push_back({spaced(slot.placeholder)});
  }
  return tokens;
}

void GoalState::advance(Form form, const GoalOutline& goal, bool no_offer) {
  is_new = form.whole_history && no_offer && replaced == 0;
  if (is_new) replaced = goal.second & kSearchSlots;
}

std::string system_part(const std::string& sentence) { return sentence + " " + kEndOfSystem; }
std::string sentence_part(const std::string& sentence) { return sentence + " " + kEndOfSentence; }

std::string span_part(const Span& span) {
  const std::array fields = {&span.informed, &span.booking, &span.offered, &span.recommended,
                             &span.requested};
  std::string text;
  for (size_t i = 0; i < fields.size(); ++i) text += join(*fields[i]) + " " + kEndsOfFields[i] + " ";
  return text;
}

std::string goal_part(const Schema& schema, const GoalOutline& goal, GoalState state) {
  std::string text;
  const auto add = [&](const char* heading, const std::vector<const Slot*>& slots) {
    if (!slots.empty()) text += named(heading, slots);
  };
  add("want", schema.value_slots((goal.first | state.replaced) & kSearchSlots));
  add("else", schema.value_slots(goal.second & kSearchSlots & ~state.replaced));
  add("new", schema.value_slots(state.is_new ? state.replaced : 0));
  add("ask", schema.slots_of(UserAct::kAskInfo, goal.requests));
  add("book", schema.value_slots(goal.first & ~kSearchSlots));
  add("or", schema.value_slots(goal.second & ~kSearchSlots));
  return text + kEndOfGoal;
}

std::string acts_part(const Schema& schema, const std::vector<UserTurn>& acts) {
  std::string text;
  for (const UserTurn& turn : acts) text += named(act_word(turn.act), schema.slots_of(turn.act, turn.slots));
  return text + kEndOfActs;
}

std::string spaced(std::string_view text) {
  std::string result;
  for_each_word(text, [&](std::string_view word) {
    const size_t stem = word.find_last_not_of(".,?!") + 1;
    for (const std::string_view piece : {word.substr(0, stem), word.substr(stem)}) {
      if (!piece.empty()) result.append(" ").append(piece);
    }
  });
  return result;
}

void WordEncoder::append(std::string_view text, Tokens& tokens) {
  for_each_word(text, [&](std::string_view word) {
    const auto [entry, is_new] = words_.try_emplace(std::string(word));
    if (is_new) entry->second = tokenizer_.encode(spaced(word));
    tokens.insert(tokens.end(), entry->second.begin(), entry->second.end());
  });
}

Tokens WordEncoder::operator()(std::string_view text) {
  Tokens tokens;
  append(text, tokens);
  return tokens;
}

std::optional<Reply> parse_reply(Form form, const BpeTokenizer& tokenizer, std::span<const int32_t> tokens) {
  Words acts;
  Tokens spoken;
  bool speaking = !form.acts;
  for (const int32_t token : tokens) {
    const std::string& bytes = tokenizer.bytes(token);
    const bool is_mark = bytes.starts_with(" [") && std::ranges::count(marks(), bytes.substr(1)) > 0;
    if (speaking) {
      if (!is_mark && bytes != BpeTokenizer::kEndOfText) spoken.push_back(token);
    } else if (is_mark) {
      speaking = acts.emplace_back(bytes.substr(1)) == kEndOfActs;
    }
  }
  std::string text = tokenizer.decode(spoken);
  std::erase(text, '!');
  Reply reply;
  for_each_word(text, [&](std::string_view word) {
    reply.sentence.append(reply.sentence.empty() ? "" : " ").append(word);
  });
  if (reply.sentence.empty()) return std::nullopt;
  if (!form.acts) return reply;
  const std::optional<UserAct> act = leading_act(acts);
  if (!act) return std::nullopt;
  const bool mislabelled = act == UserAct::kAnythingElse && speaks_only_of_booking(reply.sentence);
  reply.act = mislabelled ? UserAct::kMakeReservation : *act;
  return reply;
}

}  // namespace throng::gpt

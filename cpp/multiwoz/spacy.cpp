#include "multiwoz/spacy.hpp"

#include <unordered_map>

#include "multiwoz/strings.hpp"

namespace throng::multiwoz {
namespace {

using SpecialCases = std::unordered_map<std::string, std::string>;

SpecialCases make_special_cases() {
  SpecialCases cases;
  const auto add = [&cases](std::string head, const std::string& tail) {
    for (int capital = 0; capital < 2; ++capital) {
      for (const char* apostrophe : {"'", "’", ""}) {
        std::string ending = tail;
        substitute(ending, "'", apostrophe);
        cases[head + ending] = head + " " + ending;
      }
      if (is_lower(head[0])) head[0] = static_cast<char>(head[0] - 'a' + 'A');
    }
  };
  const auto add_all = [&add](std::string_view heads, std::string_view tails) {
    for (const std::string& head : split_at_spaces(heads)) {
      for (const std::string& tail : split_at_spaces(tails)) add(head, tail);
    }
  };
  add_all("i", "'m 'd 'll 've");
  add_all("you we they", "'d 'll 're 've");
  add_all("he she it", "'d 'll 's");
  add_all("who what when where why how there that", "'d 'll 're 's 've");
  add_all("ca could do does did had may might must need sha should wo would", "n't");
  add_all("ai are is was were have has", "n't");
  add_all("could might must should would", "'ve");
  add("can", "not");
  add("gon", "na");
  add("got", "ta");
  for (int hour = 1; hour <= 12; ++hour) add_all(std::to_string(hour), "am pm a.m. p.m.");
  for (const std::string& word : split_at_spaces("ill Ill its Its hell Hell shell Shell shed Shed were Were "
                                                 "well Well whore Whore")) {
    cases.erase(word);
  }
  for (const std::string& word : split_at_spaces("a.m. p.m. e.g. i.e. vs. co. Co. St. Mr. Mrs. Ms. Dr. Ltd. "
                                                 "Inc. and/or 's 'S ’s :) :( :-) ;) :D")) {
    cases[word] = word;
  }
  for (char letter = 'a'; letter <= 'z'; ++letter) cases[{letter, '.'}] = {letter, '.'};
  return cases;
}

void append(std::string& text, std::string_view word) {
  if (word.empty()) return;
  if (!text.empty()) text += ' ';
  text += word;
}

size_t match_length(const Regex& pattern, std::string_view word) {
  const auto matches = pattern.find_all(word);
  return matches.empty() ? 0 : matches.front().size();
}

/// Peels marks off both ends, and then cuts what is left at its inner marks.
void append_pieces(std::string& text, std::string_view word) {
  static const SpecialCases special = make_special_cases();
  static const std::string marks = R"(\.\.+|[…,:;!?¿¡()\[\]{}<>_#*&'"”“`‘´’„»«—–])";
  static const Regex prefix("^(?:" + marks + R"(|[§%=$£€]|\+(?!\d)))");
  static const Regex suffix("(?:" + marks +
                            R"(|['’][sS]|(?<=\d)(?:[+$£€%]|[kdcmn]?m|ha|yd|in|ft|[km]?g|t|lb|oz|mph|)"
                            R"([mkgt]b)|(?<=[\d\p{Ll}%+)\]'"”’-])\.|(?<=\p{Lu}\p{Lu})\.)$)");
  static const Regex infix(
      R"(\.\.+|…|(?<=\d)[-+*^](?=[\d-])|(?<=\p{Ll})\.(?=\p{Lu})|(?<=\p{L})(?:[,:<>=/~–—]|-{1,3})(?=\p{L}))");

  std::vector<std::string_view> endings;
  while (!word.empty()) {
    if (const auto found = special.find(std::string(word)); found != special.end()) {
      append(text, found->second);
      word = {};
    } else if (std::all_of(word.begin(), word.end(), is_letter) || word.size() == 1) {
      append(text, std::exchange(word, {}));
    } else if (const size_t head = match_length(prefix, word)) {
      append(text, word.substr(0, head));
      word.remove_prefix(head);
    } else if (const size_t tail = match_length(suffix, word)) {
      endings.push_back(word.substr(word.size() - tail));
      word.remove_suffix(tail);
    } else {
      append(text, infix.replace_all(std::exchange(word, {}), " $0 "));
    }
  }
  for (; !endings.empty(); endings.pop_back()) append(text, endings.back());
}

}  // namespace

std::string spacy_spaced(std::string_view text) {
  std::string result;
  for (const std::string_view word : word_views(text)) append_pieces(result, word);
  return result;
}

}  // namespace throng::multiwoz

#include "ubar/format.hpp"

#include "core/error.hpp"
#include "multiwoz/strings.hpp"

namespace throng::ubar {
namespace {

constexpr int kShortestWindow = 16;

}  // namespace

const std::vector<AddedToken>& added_tokens() {
  static const std::vector<AddedToken> tokens = [] {
    std::vector<AddedToken> all;
    const auto add = [&](std::string_view before, std::string_view names, std::string_view after) {
      for (const std::string_view name : multiwoz::word_views(names))
        all.push_back({.text = fmt::format("{}{}{}", before, name, after), .strip_left = true});
    };
    add("[", "restaurant hotel attraction train taxi police hospital general", "]");
    add("[", "inform request nooffer recommend select offerbook offerbooked nobook bye greet reqmore welcome",
        "]");
    add("[value_",
        "name choice area price type reference phone address food leave postcode id arrive stars day "
        "destination car departure time people stay pricerange department",
        "]");
    add("<",
        "pad go_r unk go_b go_a eos_u eos_r eos_b eos_a go_d eos_d sos_u sos_r sos_b sos_a sos_d sos_db "
        "eos_db",
        ">");
    add("[db_", "nores 0 1 2 3", "]");
    return all;
  }();
  return tokens;
}

Format::Format(BpeTokenizer tokenizer, int positions)
    : tokenizer_(std::move(tokenizer)), positions_(positions) {
  require(window() >= kShortestWindow, "the model has {} positions, and UBAR needs at least {}", positions,
          kShortestWindow + kLongestReply);
  for (const AddedToken& token : added_tokens()) {
    require(tokenizer_.encode(" " + token.text).size() == 1,
            "this is not a UBAR model: its tokenizer has no token {} that swallows the space before it",
            token.text);
  }
  size_t next = 0;
  for (const char* span : {"u", "b", "db", "a", "r"}) {
    for (const char* side : {"sos", "eos"})
      markers_[next++] = tokenizer_.id(fmt::format("<{}_{}>", side, span));
  }
}

int Format::window() const {
  return std::min(static_cast<int>(int64_t{positions_} * 900 / 1024), positions_ - kLongestReply);
}

bool Format::is_marker(int32_t token) const { return std::ranges::find(markers_, token) != markers_.end(); }

Tokens Format::words(std::string_view text) const {
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  return text.empty() ? Tokens() : tokenizer_.encode(std::string(" ").append(text));
}

void Format::append(Span span, std::string_view text, Tokens& tokens) const {
  const Tokens inside = words(text);
  tokens.push_back(opens(span));
  tokens.insert(tokens.end(), inside.begin(), inside.end());
  tokens.push_back(closes(span));
}

std::string Format::text(TokenSpan tokens) const {
  std::string text;
  for (auto from = tokens.begin(); from != tokens.end();) {
    const auto added = std::find_if(from, tokens.end(), [&](int32_t id) { return tokenizer_.is_added(id); });
    if (added == from) {
      const std::string& name = tokenizer_.bytes(*from++);
      const bool swallows_space = name != BpeTokenizer::kEndOfText;
      text.append(swallows_space && !text.empty() ? " " : "").append(name);
    } else {
      text += tokenizer_.decode({from, added});
      from = added;
    }
  }
  return text;
}

std::string Format::plain(TokenSpan tokens) const {
  Tokens kept(tokens.begin(), tokens.end());
  std::erase_if(kept, [&](int32_t token) { return is_marker(token); });
  return multiwoz::single_spaced(text(kept));
}

Format::ReplyParts Format::split(TokenSpan reply) const {
  const auto acts_end = std::ranges::find(reply, closes(Span::kActs));
  if (acts_end == reply.end()) return {{}, {}, false};
  auto first = acts_end + 1;
  const bool opened = first != reply.end() && *first == opens(Span::kResponse);
  if (opened) ++first;
  const auto end = std::find(first, reply.end(), closes(Span::kResponse));
  const bool closed = reply.end() - end == 1;
  const auto markers = std::ranges::count_if(reply, [&](int32_t token) { return is_marker(token); });
  return {{reply.begin(), acts_end}, {first, end}, opened && closed && first != end && markers == 3};
}

}  // namespace throng::ubar

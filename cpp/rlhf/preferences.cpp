#include "rlhf/preferences.hpp"

#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "data/json.hpp"
#include "data/lines.hpp"

namespace throng::rlhf {
namespace {

Preference parse_line(const TextLine& line) {
  const Json json = parse_json(line.text, line.origin);
  require(json.is_object(), R"({} must be one object with "prompt", "chosen" and "rejected")", line.origin);
  const auto text = [&](const char* key) {
    require(json.contains(key) && json[key].is_string(), "{} needs a string named \"{}\"", line.origin, key);
    auto value = json[key].get<std::string>();
    require(!value.empty(), "{}: \"{}\" is empty", line.origin, key);
    return value;
  };
  Preference preference{text("prompt"), text("chosen"), text("rejected"), "", line.origin};
  const Json dialogue = json.value("dialogue", Json());
  require(dialogue.is_null() || dialogue.is_string() || dialogue.is_number_integer(),
          "{}: \"dialogue\" must be a string or a whole number", line.origin);
  if (!dialogue.is_null())
    preference.dialogue = dialogue.is_string() ? dialogue.get<std::string>() : dialogue.dump();
  return preference;
}

/// Positions in `preferences`, by group. Within one they are sorted by prompt, so that a prompt follows those
/// that it continues.
std::vector<std::vector<size_t>> group_members(std::span<const Preference> preferences) {
  std::vector<size_t> order(preferences.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return std::string_view(preferences[i].prompt); });
  // A group is known by its dialogue, or else by its shortest prompt.
  std::map<std::pair<std::string_view, std::string_view>, std::vector<size_t>> found;
  std::string_view shortest;
  for (const size_t i : order) {
    const Preference& preference = preferences[i];
    const bool named = !preference.dialogue.empty();
    if (!named && (shortest.empty() || !preference.prompt.starts_with(shortest)))
      shortest = preference.prompt;
    found[{preference.dialogue, named ? std::string_view() : shortest}].push_back(i);
  }
  std::vector<std::vector<size_t>> groups;
  groups.reserve(found.size());
  for (auto& group : found) groups.push_back(std::move(group.second));
  std::ranges::sort(groups, {}, [](const std::vector<size_t>& group) { return std::ranges::min(group); });
  return groups;
}

/// Encodes texts that mostly continue the one before. No merge crosses an added token, so the tokens before
/// the last of those are kept.
class PromptEncoder {
 public:
  explicit PromptEncoder(const BpeTokenizer& tokenizer) : tokenizer_(tokenizer) {}

  const Tokens& encode(std::string_view text) {
    size_t done = 0;
    if (!tokens_.empty() && tokenizer_.is_added(tokens_.back()) && text.starts_with(text_) &&
        text_.ends_with(tokenizer_.bytes(tokens_.back()))) {
      done = text_.size() - tokenizer_.bytes(tokens_.back()).size();
      tokens_.pop_back();
    } else {
      tokens_.clear();
    }
    const Tokens rest = tokenizer_.encode(text.substr(done));
    tokens_.insert(tokens_.end(), rest.begin(), rest.end());
    text_ = text;
    return tokens_;
  }

 private:
  const BpeTokenizer& tokenizer_;
  std::string_view text_;
  Tokens tokens_;
};

}  // namespace

std::vector<Preference> read_preferences(const Path& path) {
  const std::vector<TextLine> lines = read_lines(path);
  require(!lines.empty(), "{} holds no preferences", path.string());
  std::vector<Preference> preferences(lines.size());
  parallel_for(lines.size(), [&](size_t i) { preferences[i] = parse_line(lines[i]); });
  return preferences;
}

void write_preferences(const Path& path, std::span<const Preference> preferences) {
  std::vector<std::string> lines(preferences.size());
  parallel_for(lines.size(), [&](size_t i) {
    const Preference& preference = preferences[i];
    Json json{
        {"prompt", preference.prompt}, {"chosen", preference.chosen}, {"rejected", preference.rejected}};
    if (!preference.dialogue.empty()) json["dialogue"] = preference.dialogue;
    lines[i] = json.dump() + "\n";
  });
  write_atomically(path, std::vector<std::string_view>(lines.begin(), lines.end()));
}

EncodedPreferences encode_preferences(std::span<const Preference> preferences, const BpeTokenizer& tokenizer,
                                      int window, int positions) {
  require(window > 0, "a prompt cannot be cut to {} tokens", window);
  std::vector<std::vector<size_t>> groups = group_members(preferences);
  std::vector<Pair> pairs(preferences.size());
  parallel_for(groups.size(), [&](size_t group) {
    PromptEncoder prompts(tokenizer);
    for (const size_t i : groups[group]) {
      const Preference& given = preferences[i];
      const std::string origin = given.origin.empty() ? fmt::format("pair {}", i + 1) : given.origin;
      const Tokens& prompt = prompts.encode(given.prompt);
      Pair& pair = pairs[i];
      pair.chosen = tokenizer.encode(given.chosen);
      pair.rejected = tokenizer.encode(given.rejected);
      require(!prompt.empty() && !pair.chosen.empty() && !pair.rejected.empty(),
              "{}: the prompt or a reply is empty", origin);
      const int64_t longer = std::max(std::ssize(pair.chosen), std::ssize(pair.rejected));
      require(longer < positions,
              "{}: a reply has {} tokens, which leaves no room for its prompt in the model's {} positions",
              origin, longer, positions);
      pair.prompt.assign(prompt.end() - std::min<int64_t>({std::ssize(prompt), window, positions - longer}),
                         prompt.end());
    }
  });

  EncodedPreferences encoded;
  for (std::vector<size_t>& members : groups) {
    std::ranges::sort(members);
    PairGroup group;
    for (const size_t i : members) {
      if (pairs[i].chosen != pairs[i].rejected) group.push_back(std::move(pairs[i]));
    }
    encoded.pairs += std::ssize(group);
    if (!group.empty()) encoded.groups.push_back(std::move(group));
  }
  encoded.equal = std::ssize(preferences) - encoded.pairs;
  return encoded;
}

}  // namespace throng::rlhf

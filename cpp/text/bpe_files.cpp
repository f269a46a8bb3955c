// The tokenizer files of a Hugging Face folder.

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "core/error.hpp"
#include "text/bpe.hpp"

namespace throng {
namespace {

// Not `Json`: looking up a key in an object that keeps its order is linear, and vocabularies are large.
using SortedJson = nlohmann::json;

/// The files spell each byte as a visible character: itself where it is one, and else one from U+0100 on.
class Spelling {
 public:
  Spelling() {
    unsigned stand_in = 0x100;
    for (unsigned byte = 0; byte < letters_.size(); ++byte) {
      const bool visible = (byte > ' ' && byte <= '~') || (byte > 0xa0 && byte != 0xad);
      const unsigned code = visible ? byte : stand_in++;
      letters_[byte] = code < 0x80 ? std::string{static_cast<char>(code)}
                                   : std::string{static_cast<char>(0xc0 | (code >> 6)),
                                                 static_cast<char>(0x80 | (code & 0x3f))};
      bytes_[letters_[byte]] = static_cast<char>(byte);
    }
  }

  [[nodiscard]] std::string spell(std::string_view bytes) const {
    std::string spelt;
    for (const char byte : bytes) spelt += letters_[static_cast<unsigned char>(byte)];
    return spelt;
  }

  /// A token with other characters, which only an added one can be, stands for itself.
  [[nodiscard]] std::string read(const std::string& spelt) const {
    std::string bytes;
    for (size_t at = 0; at < spelt.size();) {
      const auto found = bytes_.find(spelt.substr(at, static_cast<unsigned char>(spelt[at]) < 0x80 ? 1 : 2));
      if (found == bytes_.end()) return spelt;
      bytes += found->second;
      at += found->first.size();
    }
    return bytes;
  }

 private:
  std::array<std::string, 256> letters_;
  std::unordered_map<std::string, char> bytes_;
};

SortedJson read(const Path& path) {
  SortedJson json = SortedJson::parse(read_text(path), nullptr, false);
  require(json.is_object(), "{} is cut short, or is not a JSON object", path.filename().string());
  return json;
}

bool is_set(const SortedJson& object, const char* key) {
  const auto found = object.find(key);
  // NOLINTNEXTLINE(readability-container-size-empty): to JSON, "" is not empty.
  return found != object.end() && !found->is_null() && *found != false && *found != "" && *found != 0;
}

/// The older files, in the form of a `tokenizer.json`.
SortedJson read_separate_files(const Path& folder, const SortedJson& settings) {
  require(exists(folder / "vocab.json"), "there is neither a tokenizer.json nor a vocab.json");
  SortedJson json = {{"pre_tokenizer", {{"type", "ByteLevel"}}}, {"added_tokens", SortedJson::array()}};
  const SortedJson& vocabulary = json["model"]["vocab"] = read(folder / "vocab.json");
  SortedJson& merges = json["model"]["merges"] = SortedJson::array();
  std::istringstream lines(read_text(folder / "merges.txt"));
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with('\r')) line.pop_back();
    if (!line.empty() && !line.starts_with("#version")) merges.push_back(line);
  }
  SortedJson& added = json["added_tokens"];
  if (const auto end = vocabulary.find(BpeTokenizer::kEndOfText); end != vocabulary.end())
    added.push_back({{"id", *end}, {"content", end.key()}, {"special", true}});
  const SortedJson ids =
      exists(folder / "added_tokens.json") ? read(folder / "added_tokens.json") : SortedJson();
  for (const auto& [text, id] : ids.items()) added.push_back({{"id", id}, {"content", text}});
  const SortedJson described = settings.value("added_tokens_decoder", SortedJson::object());
  for (const auto& [id, token] : described.items()) {
    added.push_back(token);
    added.back()["id"] = SortedJson::parse(id);
  }
  return json;
}

void check_supported(const SortedJson& json) {
  const SortedJson& splitter = json.at("pre_tokenizer");
  const SortedJson& model = json.at("model");
  require(splitter.is_object() && splitter.value("type", "") == "ByteLevel" &&
              splitter.value("use_regex", true) && model.value("type", "BPE") == "BPE",
          "it is not a byte-level BPE tokenizer like GPT-2's");
  require(!is_set(json, "normalizer"), "a normalizer is not supported");
  for (const char* key : {"dropout", "continuing_subword_prefix", "end_of_word_suffix", "ignore_merges"})
    require(!is_set(model, key), "the setting {} is not supported", key);
  const SortedJson& wrapper = json.value("post_processor", SortedJson());
  const bool adds_tokens = wrapper.is_object() && wrapper.value("type", "") != "ByteLevel" &&
                           wrapper.value("single", SortedJson()).size() != 1;
  require(!adds_tokens, "a post_processor that adds tokens to every text is not supported");
}

}  // namespace

class BpeFiles {
 public:
  static BpeTokenizer load(const Path& folder) {
    const Path settings_path = folder / "tokenizer_config.json";
    const SortedJson settings = exists(settings_path) ? read(settings_path) : SortedJson::object();
    const SortedJson json = exists(folder / "tokenizer.json") ? read(folder / "tokenizer.json")
                                                              : read_separate_files(folder, settings);
    return from_json(json, settings);
  }

  static BpeTokenizer from_json(const SortedJson& json, const SortedJson& settings) {
    check_supported(json);
    require(!is_set(settings, "add_bos_token"), "the setting add_bos_token is not supported");
    BpeTokenizer tokenizer = from_model(json.at("model"));
    tokenizer.prefix_space_ = is_set(
        settings.contains("add_prefix_space") ? settings : json.at("pre_tokenizer"), "add_prefix_space");
    std::map<int64_t, AddedToken> added;
    for (const SortedJson& token : json.value("added_tokens", SortedJson::array())) {
      require(!is_set(token, "single_word"), "added tokens with single_word are not supported");
      added[token.at("id").get<int64_t>()] = {token.at("content").get<std::string>(),
                                              is_set(token, "special"), is_set(token, "lstrip"),
                                              is_set(token, "rstrip")};
    }
    for (const auto& [id, token] : added) {
      if (id >= 0 && !token.text.empty() && json["model"]["vocab"].value(token.text, -1) == id) {
        tokenizer.index_added({token, static_cast<int32_t>(id)});
        continue;
      }
      const int32_t given = tokenizer.add_token(token);
      require(given == id, "the added token \"{}\" has the id {}, and {} was expected", token.text, id,
              given);
    }
    return tokenizer;
  }

  static std::string to_json(const BpeTokenizer& tokenizer) {
    const Spelling spelling;
    SortedJson vocabulary = SortedJson::object();
    std::vector<std::string> spelt;
    for (int32_t id = 0; id < tokenizer.base_size_; ++id)
      spelt.push_back(spelling.spell(tokenizer.tokens_[id]));
    std::map<int32_t, AddedToken> by_id;
    for (const auto& group : tokenizer.added_) {
      for (const auto& [token, id] : group) by_id[id] = token;
    }
    SortedJson added = SortedJson::array();
    for (const auto& [id, token] : by_id) {
      if (id < tokenizer.base_size_) spelt[id] = token.text;
      added.push_back({{"id", id},
                       {"content", token.text},
                       {"single_word", false},
                       {"lstrip", token.strip_left},
                       {"rstrip", token.strip_right},
                       {"normalized", false},
                       {"special", token.special}});
    }
    for (size_t id = 0; id < spelt.size(); ++id) vocabulary[spelt[id]] = id;
    SortedJson merges = SortedJson::array();
    for (const auto& [left, right] : tokenizer.merge_list_)
      merges.push_back(spelt[left] + " " + spelt[right]);
    const SortedJson byte_level = {
        {"type", "ByteLevel"}, {"add_prefix_space", tokenizer.prefix_space_}, {"trim_offsets", false}};
    const SortedJson json = {{"version", "1.0"},
                             {"added_tokens", added},
                             {"pre_tokenizer", byte_level},
                             {"post_processor", byte_level},
                             {"decoder", byte_level},
                             {"model", {{"type", "BPE"}, {"vocab", vocabulary}, {"merges", merges}}}};
    return json.dump();
  }

 private:
  static BpeTokenizer from_model(const SortedJson& model) {
    const Spelling spelling;
    const SortedJson& ids = model.at("vocab");
    std::vector<std::string> vocabulary(ids.size());
    for (const auto& [spelt, value] : ids.items()) {
      const auto id = value.get<size_t>();
      require(id < vocabulary.size() && vocabulary[id].empty(),
              "the ids of its vocabulary do not run from 0 to {}: see \"{}\"", vocabulary.size() - 1, spelt);
      vocabulary[id] = spelling.read(spelt);
    }
    const auto id_of = [&](const std::string& spelt) {
      require(ids.contains(spelt), "a merge uses \"{}\", which the vocabulary lacks", spelt);
      return ids[spelt].get<int32_t>();
    };
    std::vector<std::pair<int32_t, int32_t>> merges;
    for (const SortedJson& merge : model.at("merges")) {
      const auto pair = merge.is_array()
                            ? merge.at(0).get<std::string>() + " " + merge.at(1).get<std::string>()
                            : merge.get<std::string>();
      const size_t space = pair.find(' ');
      require(space != std::string::npos, "the merge \"{}\" is not a pair", pair);
      merges.emplace_back(id_of(pair.substr(0, space)), id_of(pair.substr(space + 1)));
    }
    return {std::move(vocabulary), std::move(merges)};
  }
};

BpeTokenizer BpeTokenizer::load(const Path& folder) {
  try {
    return BpeFiles::load(folder);
  } catch (const std::exception& error) {
    fail("cannot load the tokenizer in {}: {}", folder.string(), error.what());
  }
}

BpeTokenizer BpeTokenizer::from_json(std::string_view text, const std::string& origin) {
  try {
    return BpeFiles::from_json(SortedJson::parse(text), SortedJson::object());
  } catch (const std::exception& error) {
    fail("cannot load the tokenizer in {}: {}", origin, error.what());
  }
}

std::string BpeTokenizer::to_json() const { return BpeFiles::to_json(*this); }

void BpeTokenizer::save(const Path& folder) const {
  const SortedJson settings = {{"tokenizer_class", "GPT2Tokenizer"},
                               {"add_prefix_space", prefix_space_},
                               {"clean_up_tokenization_spaces", false}};
  write_atomically(folder / "tokenizer.json", to_json());
  write_atomically(folder / "tokenizer_config.json", settings.dump(2) + "\n");
}

}  // namespace throng

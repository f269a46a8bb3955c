#include "multidomain/world.hpp"

#include <cstring>

#include "core/error.hpp"
#include "data/corpora.hpp"
#include "data/folders.hpp"
#include "data/safetensors.hpp"
#include "multidomain/compiler.hpp"
#include "multidomain/names.hpp"

namespace throng::multidomain {
namespace {

constexpr const char* kKind = "multidomain-tables";
/// Part of the cached file's name. Raise it whenever the tables' layout or contents change.
constexpr int kFormat = 1;

}  // namespace

Path convlab_file(const Path& data_folder, const std::string& name) {
  return multiwoz::fetched_file(data_folder, Path("convlab2") / name, "convlab2");
}

World World::load(const Path& data_folder) {
  World world;
  std::string hashes;
  for (const CorpusFile& file : convlab2_files()) {
    if (file.path.filename() != "LICENSE")
      hashes += sha256(read_bytes(multiwoz::fetched_file(data_folder, file.path, "convlab2")));
  }
  world.hash_ = sha256(hashes).substr(0, 16);
  world.tables_ = std::make_unique<Tables>();
  const Path cached =
      cache_folder() / "multiwoz" / fmt::format("tables{}-{}.safetensors", kFormat, world.hash_);
  if (world.restore(cached)) return world;
  compile_tables(data_folder, *world.tables_, world.values_);
  world.save(cached);
  return world;
}

bool World::restore(const Path& path) {
  try {
    const TensorFile file = TensorFile::load(path, kKind, kFormat);
    const std::string& bytes = file.at("tables").bytes;
    const std::string& texts = file.at("values").bytes;
    if (bytes.size() != sizeof(Tables)) return false;
    std::memcpy(tables_.get(), bytes.data(), sizeof(Tables));
    for (size_t start = 0; start < texts.size(); start = texts.find('\0', start) + 1)
      values_.add(&texts[start]);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void World::save(const Path& path) const {
  std::string texts;
  for (const std::string& text : values_.texts()) texts.append(text).push_back('\0');
  TensorFile file;
  file.put_bytes("tables", bytes_of(std::span<const Tables>(tables_.get(), 1)));
  file.put_bytes("values", texts);
  try {
    file.save(path, kKind, kFormat);
  } catch (const std::exception& error) {
    fmt::print(stderr, "warning: the simulator's tables are not kept: {}\n", error.what());
  }
}

std::string World::text(Value value) const { return text_of(values_, value); }

Value World::value(const std::string& text) const {
  const int id = values_.find(text);
  require(id != Vocabulary::kAbsent, "no database or goal has the value \"{}\"", text);
  return id;
}

std::string World::describe(std::span<const Tuple> utterance) const {
  std::string out;
  for (size_t index = 0; index < utterance.size();) {
    const Tuple first = utterance[index];
    Words slots;
    for (; index < utterance.size() && utterance[index].act == first.act; ++index) {
      const Tuple tuple = utterance[index];
      if (tuple.slot == kNoSlot) continue;
      slots.push_back(slot_name(tuple.slot) +
                      (tuple.intent() == Intent::kRequest ? "" : "=" + text(tuple.value)));
    }
    out += fmt::format("{}{}-{}({})", out.empty() ? "" : " ", domain_name(first.domain()),
                       intent_name(first.intent()), join(slots, ", "));
  }
  return out;
}

std::string World::describe(const Goal& goal) const {
  Words parts;
  for (const DomainGoal& part : goal) {
    std::string out = domain_name(part.domain);
    const auto add = [&](const char* name, std::span<const Pair> pairs) {
      Words slots;
      for (const Pair& pair : pairs)
        slots.push_back(slot_name(pair.slot) + (pair.value == kAsk ? "" : "=" + text(pair.value)));
      if (!slots.empty()) out += fmt::format(" {}({})", name, join(slots, ", "));
    };
    add("fail_info", part.fail_info);
    add("info", part.info);
    add("reqt", part.requests);
    add("fail_book", part.fail_book);
    add("book", part.book);
    parts.push_back(out);
  }
  return join(parts, "; ");
}

}  // namespace throng::multidomain

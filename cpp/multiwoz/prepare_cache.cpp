// Keeps a prepared corpus on disk.
#include <cstring>
#include <type_traits>

#include "core/error.hpp"
#include "core/version.hpp"
#include "data/safetensors.hpp"
#include "multiwoz/prepare.hpp"

namespace throng::multiwoz {
namespace {

constexpr const char* kKind = "multiwoz";
/// Part of each file's name. Raise it whenever preparation gives other results, or a field below changes.
constexpr int kFormat = 1;

/// Lists the fields once, for writing and for reading.
template <class Stream, class T>
void transfer(Stream& stream, T& value) {
  const auto fields = [&stream](auto&... field) { (transfer(stream, field), ...); };
  if constexpr (std::is_trivially_copyable_v<T>) {
    stream.bytes(&value, sizeof(value));
  } else if constexpr (requires { value.resize(0); }) {
    auto size = static_cast<uint32_t>(value.size());
    fields(size);
    value.resize(size);
    if constexpr (std::is_same_v<T, std::string>) {
      stream.bytes(value.data(), size);
    } else {
      for (auto& element : value) fields(element);
    }
  } else if constexpr (std::is_same_v<T, DomainGoal>) {
    fields(value.constraints, value.requests, value.books);
  } else if constexpr (std::is_same_v<T, PreparedTurn>) {
    fields(value.user, value.response, value.belief, value.acts, value.domains, value.matches, value.pointer,
           value.state);
  } else if constexpr (std::is_same_v<T, PreparedDialogue>) {
    fields(value.id, value.split, value.goal, value.cleaned_goal, value.turns);
  } else if constexpr (std::is_same_v<T, PreparedCorpus>) {
    fields(value.identity.official, value.rebuilt, value.dialogues, value.databases, value.cleaned_databases);
  } else {
    fields(value.first, value.second);
  }
}

struct Writer {
  std::string written;
  void bytes(const void* from, size_t size) { written.append(static_cast<const char*>(from), size); }
};

struct Reader {
  std::string_view rest;
  void bytes(void* to, size_t size) {
    require(size <= rest.size(), "the prepared corpus ends early");
    std::memcpy(to, rest.data(), size);
    rest.remove_prefix(size);
  }
};

std::optional<PreparedCorpus> load(const Path& path) {
  try {
    const TensorFile file = TensorFile::load(path, kKind, kFormat);
    Reader reader{file.at("corpus").bytes};
    PreparedCorpus corpus;
    transfer(reader, corpus);
    return corpus;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void save(PreparedCorpus& corpus, const Path& path) {
  Writer writer;
  transfer(writer, corpus);
  TensorFile file;
  file.put_bytes("corpus", writer.written);
  try {
    file.save(path, kKind, kFormat);
  } catch (const std::exception& error) {
    fmt::print(stderr, "warning: the prepared corpus is not kept: {}\n", error.what());
  }
}

}  // namespace

PreparedCorpus prepare_corpus(const PrepareOptions& options, const Path& cache_folder) {
  const CorpusIdentity identity{options.source.hashes()};
  const std::string key = sha256(fmt::format("{} {} {} {} {}", kFormat, version(), identity.hash(),
                                             static_cast<int>(options.times), read_bytes(options.mapping)));
  const Path path =
      cache_folder / "multiwoz" /
      fmt::format("{}-{:.16}.safetensors", options.split ? split_name(*options.split) : "all", key);
  if (std::optional<PreparedCorpus> kept = load(path)) {
    kept->identity.files = identity.files;
    return std::move(*kept);
  }
  PreparedCorpus corpus = prepare_corpus(options);
  save(corpus, path);
  return corpus;
}

}  // namespace throng::multiwoz

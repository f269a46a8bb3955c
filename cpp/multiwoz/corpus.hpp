// MultiWOZ 2.0 and 2.1 as they are published. Dialogues are in lower case, with spaces between their words.
#pragma once

#include <optional>

#include "data/files.hpp"
#include "multiwoz/strings.hpp"

namespace throng::multiwoz {

enum class Split { kTrain, kDev, kTest };
const char* split_name(Split split);

struct DomainGoal {
  Slots constraints;
  Words requests;
  bool books = false;
};
using Goal = Ordered<DomainGoal>;

struct Act {
  std::string domain;
  std::string intent;
  /// Empty where the slots are unknown. An act that has none holds the slot `none`.
  Slots slots;
};

/// The words of a reply, from `first` to `last`, that give a slot's value.
struct Span {
  std::string slot;
  int first = 0;
  int last = 0;
};

/// A user's utterance and the system's reply. Acts and spans are the reply's, and absent where not annotated.
struct Turn {
  std::string user;
  std::string reply;
  std::optional<std::vector<Act>> acts;
  std::optional<std::vector<Span>> spans;
  State state;     ///< The filled slots: those for searching, then those for booking.
  State bookings;  ///< One entry for each booking so far, so a domain may repeat.
};

struct Dialogue {
  std::string id;
  Split split = Split::kTrain;
  Goal goal;
  std::vector<Turn> turns;
};

/// Rows by domain, with their text fields only. The taxi's rows each hold one colour or make, as `car`.
using Databases = Ordered<std::vector<Slots>>;

struct CorpusSource {
  /// A zip file, or the folder that it was unpacked into.
  Path archive;
  /// ConvLab-2's files, zipped or not. Their dialogues take the place of those with the same ids.
  std::vector<Path> split_files;

  /// What `throng data fetch` provides: MultiWOZ 2.1 with ConvLab-2's dev and test.
  static CorpusSource fetched(const Path& data_folder);
  /// The name and SHA-256 of each file that is read.
  [[nodiscard]] Slots hashes() const;
  /// Whether `archive` is the publisher's MultiWOZ 2.1, byte for byte.
  [[nodiscard]] bool is_official() const;
};

struct Corpus {
  std::vector<Dialogue> dialogues;  ///< Sorted by id, without the five that have no acts at all.
  Databases databases;              ///< In their own case.
};

Corpus read_corpus(const CorpusSource& source, std::optional<Split> only = {});

/// `MUL0003.json` becomes `mul0003`.
std::string dialogue_id(std::string_view name);
/// The domains in which one searches a database.
inline bool has_venues(std::string_view domain) {
  return is_one_of(domain, {"restaurant", "hotel", "attraction", "train"});
}
/// Whether this is one of the five dialogues that are left out of the corpus.
bool has_no_acts(std::string_view id);
/// A file that `throng data fetch DOWNLOAD` provides, or its gzipped copy; the error says how to get it.
Path fetched_file(const Path& data_folder, const Path& name, std::string_view download = "multiwoz-eval");

}  // namespace throng::multiwoz

// The corpus as DAMD and UBAR train on it: cleaned text, placeholders, and belief, database and act spans.
#pragma once

#include "multiwoz/belief.hpp"
#include "multiwoz/corpus.hpp"
#include "multiwoz/rebuild.hpp"

namespace throng::multiwoz {

/// The token for a result of `DamdDatabase::match_class`.
std::string matches_token(int match_class);

struct PreparedTurn {
  std::string user;
  std::string response;
  std::string belief;
  std::string acts;     ///< `[hotel] [inform] stars type [request] people`
  Words domains;        ///< What the turn is about; never empty.
  std::string matches;  ///< From `[db_0]` to `[db_3]`, or `[db_nores]`.
  /// DAMD's vector: four classes of the number of matches, a failed booking, and a booking.
  std::string pointer;
  State state;  ///< As annotated, not cleaned.

  /// The domain that `matches` describes.
  [[nodiscard]] const std::string& queried_domain() const { return domains[domains.size() > 1 ? 1 : 0]; }
  /// Whether the system made a booking, or said that one failed.
  [[nodiscard]] bool tries_booking() const { return !pointer.ends_with("0,0"); }
};

struct PreparedDialogue {
  std::string id;
  Split split = Split::kTrain;
  Goal goal;
  Goal cleaned_goal;
  std::vector<PreparedTurn> turns;
};

/// Which corpus a result comes from.
struct CorpusIdentity {
  Slots files;  ///< Names and SHA-256 hashes.
  bool official = false;

  /// The SHA-256 of the files' hashes together.
  [[nodiscard]] std::string hash() const;
};

struct PreparedCorpus {
  CorpusIdentity identity;
  RebuildCounts rebuilt;
  std::vector<PreparedDialogue> dialogues;  ///< Sorted by id.
  Databases databases;
  Databases cleaned_databases;

  /// Null where there is none with this id.
  [[nodiscard]] const PreparedDialogue* find(const std::string& id) const;
};

struct PrepareOptions {
  CorpusSource source;
  Path mapping;                ///< DAMD's `mapping.pair`.
  std::optional<Split> split;  ///< Or all three.
  TrainTimes times = TrainTimes::kCorrect;

  static PrepareOptions fetched(const Path& data_folder, std::optional<Split> split = {});
};

PreparedCorpus prepare_corpus(const PrepareOptions& options);

/// The same, kept in `cache_folder` under the hash of all its inputs. A damaged copy is made anew, and a
/// folder that cannot be written costs only time.
PreparedCorpus prepare_corpus(const PrepareOptions& options, const Path& cache_folder);

}  // namespace throng::multiwoz

// Dialogues as text. They are played again on the host, from their seed and what the system did.
#pragma once

#include "multidomain/phrasebook.hpp"
#include "multidomain/simulator.hpp"

namespace throng::multidomain {

/// Writes the system's next utterance.
using System = std::function<void(const Dialogue&, SystemUtterance&)>;

System scripted_system(const Tables& tables, Script script);
/// Takes `actions` in order, which must outlive it.
System recorded_system(const Tables& tables, Encoding encoding, std::span<const Actions> actions);

struct Transcript {
  struct Utterance {
    std::string words;
    std::string acts;
  };

  std::string goal;
  std::vector<Utterance> utterances = {};  ///< The user's are the first, the last, and every other one.
  Verdict verdict = {};
  std::string cause = {};  ///< Of a failure.

  void conclude(const Verdict& result, const Temper& user);
  [[nodiscard]] std::string text() const;
};

class Transcriber {
 public:
  /// `world` must outlive it.
  Transcriber(const World& world, const Path& data_folder)
      : world_(world), book_(world, data_folder, word_tokenizer(words_)) {}

  [[nodiscard]] Transcript transcript(const Trial& trial, int user, int dialogue, const System& system) const;

 private:
  const World& world_;
  Vocabulary words_;
  Phrasebook book_;
};

}  // namespace throng::multidomain

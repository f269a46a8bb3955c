// A UBAR model in conversation with the multi-domain simulator's users, thousands at once, on the device.
#pragma once

#include <memory>

#include "multidomain/simulator.hpp"
#include "multiwoz/prepare.hpp"
#include "nn/decode/generator.hpp"
#include "ubar/format.hpp"

namespace throng::ubar {

/// What a user takes a reply to have said.
enum class Hearing : uint8_t {
  kActs,  ///< All that its act span lists, whatever its words.
  kText,  ///< Only those of its acts whose values the response carries as placeholders.
};

struct Meeting {
  multidomain::GoalSource goals;
  /// Dialogue `i` takes the corpus's goal number `first + i`, in an order that this key shuffles. Without
  /// one they come in the corpus's order.
  std::optional<RandomKey> goal_order = {};
  uint64_t first = 0;
  std::vector<multidomain::Temper> users;
  /// The chance of each user. If empty, every user plays all the dialogues, and results are by user, then by
  /// dialogue.
  std::vector<float> shares = {};
  int dialogues = 0;
  RandomKey series = {};
  Hearing hearing = Hearing::kActs;
  Sampling sampling = {};
  bool keep_conversations = false;
};

struct Met {
  int user = 0;  ///< A position in `Meeting::users`.
  multidomain::Verdict verdict = {};
  /// If kept. It is what the model saw and wrote, so it holds nothing of the goal but what the user said.
  Conversation conversation = {};
};

class Online {
 public:
  /// All but `data_folder` must outlive it. `corpus` supplies the databases by which matches are counted.
  Online(Backend& backend, const multidomain::World& world, const multiwoz::PreparedCorpus& corpus,
         const Path& data_folder, const Format& format);
  ~Online();

  /// A dialogue depends on the weights, the meeting and its own number alone.
  std::vector<Met> play(Generator& generator, const Meeting& meeting);

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace throng::ubar

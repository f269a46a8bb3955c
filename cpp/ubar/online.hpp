// A UBAR model in conversation with the multi-domain simulator's users, thousands at once, on the device.
#pragma once

#include <memory>

#include "multidomain/transcript.hpp"
#include "multiwoz/prepare.hpp"
#include "nn/decode/generator.hpp"
#include "ubar/format.hpp"
#include "ubar/online_bridge.hpp"

namespace throng::ubar {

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
  /// Hears after each step how many dialogues have ended. It may throw to stop the meeting.
  std::function<void(int64_t)> on_progress = {};
};

struct Met {
  int user = 0;  ///< A position in `Meeting::users`.
  multidomain::Verdict verdict = {};
  /// If kept. It is what the model saw and wrote, so it holds nothing of the goal but what the user said.
  /// It ends with the last reply, before the user's goodbye. A reply that lacks `<eos_r>` is followed by one
  /// if another turn follows.
  Conversation conversation = {};
};

struct Capacity {
  int lanes;                   ///< The most dialogues in hand at once.
  int64_t tokens = INT64_MAX;  ///< The most in one batch. The dialogues that began last wait for room.
};

class Online {
 public:
  /// Does for a batch in device memory what `Generator::generate` does.
  using Replier = std::function<void(const GenerationBatch&)>;

  /// All but `data_folder` must outlive it. `corpus` supplies the databases by which matches are counted, and
  /// its training dialogues show how a belief is laid out. `times` is as in the model's training data.
  Online(Backend& backend, const multidomain::World& world, const multiwoz::PreparedCorpus& corpus,
         const Path& data_folder, const Format& format,
         multiwoz::TrainTimes times = multiwoz::TrainTimes::kCorrect);
  ~Online();

  /// A dialogue depends on the weights, the meeting and its own number alone.
  std::vector<Met> play(Generator& generator, const Meeting& meeting);
  /// The same, with limits that otherwise follow from the generator's cache.
  std::vector<Met> play(const Replier& replier, const Meeting& meeting, Capacity capacity);

  /// The result at this position of a meeting that kept its conversations. A response's placeholders are
  /// filled with the values that the user was given, and stay as they are where it was given none.
  [[nodiscard]] multidomain::Transcript transcript(const Meeting& meeting, int position,
                                                   const Met& met) const;

  /// The tables in host memory, for a `Talk` on the host.
  [[nodiscard]] const Bridge& bridge() const;

 private:
  class Engine;
  std::unique_ptr<Engine> engine_;
};

}  // namespace throng::ubar

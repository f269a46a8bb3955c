#include "users/sequicity/user.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "core/buffer.hpp"
#include "dialogue/sentence_book.hpp"
#include "dialogue/wording.hpp"
#include "nn/gru_ops.hpp"
#include "nn/step_ops.hpp"

namespace throng::sequicity {
namespace {

std::vector<LongList> system_sentences(const Task& task, const Lexis& lexis) {
  // Some numbers belong to no turn, and an input must not be empty.
  std::vector sentences(task.tables.system_sentences(), lexis.system_sentence(""));
  std::vector<SystemTurn> turns = every_system_turn(task);
  turns.push_back({SystemAct::kGoodbye});
  for (const SystemTurn& turn : turns)
    sentences[task.tables.sentence_of(turn)] = lexis.system_sentence(heard_text(task, turn));
  return sentences;
}

class SequicityUser final : public UserModel {
 public:
  SequicityUser(Backend& backend, const Task& task, SentenceBook& book, const UserNetwork& network,
                bool hears_own_act)
      : backend_(backend),
        ops_(backend.gru().steps().sequicity()),
        book_(book),
        lexis_(network.lexis),
        engine_(ops_.load(Frozen(network.shape, network.weights))),
        system_sentences_(backend, system_sentences(task, lexis_)),
        script_{.task = task.tables,
                .slots = lexis_.slots(),
                .head = network.shape.head,
                .hears_own_act = hears_own_act,
                .system_sentences = system_sentences_.data()} {}

  [[nodiscard]] bool repeatable() const override { return false; }

  void reserve(size_t lanes) override {
    if (lanes > lanes_.size()) lanes_ = Buffer<LaneMemory>(backend_, lanes);
  }

  void answer(const UserRequest* requests, int count, UserReply* replies) override {
    require(static_cast<size_t>(count) <= lanes_.size(),
            "a Sequicity user with {} lanes was asked {} things at once", lanes_.size(), count);
    const Phase phase(backend_, "sequicity");
    for (int first = 0; first < count; first += kMostAtOnce)
      answer_part(requests + first, std::min(count - first, kMostAtOnce), replies + first);
  }

 private:
  static constexpr int kMostAtOnce = 1 << 17;

  void answer_part(const UserRequest* requests, int count, UserReply* replies) {
    if (static_cast<size_t>(count) > prompts_.size()) {
      const size_t room = std::bit_ceil(static_cast<size_t>(count));
      prompts_ = Buffer<Prompt>(backend_, room);
      answers_ = Buffer<Answer>(backend_, room);
      hashes_ = Buffer<uint64_t>(backend_, room);
    }
    script_.lanes = lanes_.data();
    script_.count = count;
    script_.requests = requests;
    script_.prompts = prompts_.data();
    script_.answers = answers_.data();
    script_.replies = replies;
    script_.hashes = hashes_.data();
    ops_.ask(script_);
    engine_->run({prompts_.data(), answers_.data(), count});
    ops_.reply(script_);
    if (script_.head == Head::kSentence) number_sentences(count, replies);
  }

  /// Only the words of a sentence that has not been met before come to the host.
  void number_sentences(int count, UserReply* replies) {
    const std::vector<uint64_t> hashes = hashes_.download(0, count);
    std::vector<UserReply> numbered(count);
    for (int i = 0; i < count; ++i) {
      auto known = numbers_.find(hashes[i]);
      if (known == numbers_.end())
        known =
            numbers_.emplace(hashes[i], book_.add(lexis_.text(answers_.download(i, 1)[0].sentence))).first;
      numbered[i].sentence = known->second;
    }
    book_.publish();
    backend_.upload(replies, numbered.data(), count * sizeof(UserReply));
  }

  Backend& backend_;
  SequicityOps& ops_;
  SentenceBook& book_;
  Lexis lexis_;
  std::unique_ptr<Engine> engine_;
  Buffer<LongList> system_sentences_;
  Script script_;
  Buffer<LaneMemory> lanes_;
  Buffer<Prompt> prompts_;
  Buffer<Answer> answers_;
  Buffer<uint64_t> hashes_;
  std::unordered_map<uint64_t, int32_t> numbers_;  ///< In the book, by the hash of the words.
};

}  // namespace

std::unique_ptr<UserModel> make_user(Backend& backend, const Task& task, SentenceBook& book,
                                     const UserNetwork& network, bool hears_own_act) {
  return std::make_unique<SequicityUser>(backend, task, book, network, hears_own_act);
}

}  // namespace throng::sequicity

// A tiny UBAR model, and the rule system standing in for one.
#pragma once

#include <map>

#include "data/folders.hpp"
#include "multidomain/names.hpp"
#include "support/multidomain.hpp"
#include "ubar/corpus.hpp"
#include "ubar/online.hpp"
#include "ubar/online_ops.hpp"

namespace throng::multidomain {

using namespace ubar;

constexpr RandomKey kSeries = RandomKey::from_seed(11);

inline std::string word_for(Slot slot) {
  static const std::map<Slot, std::string> words{
      {kAddress, "address"},     {kPostcode, "postcode"},       {kReference, "reference"},
      {kDeparture, "departure"}, {kDestination, "destination"}, {kFee, "price"},
      {kTicket, "price"}};
  return words.contains(slot) ? words.at(slot) : slot_name(slot);
}

/// The rule system's turn as the corpus would have it, which leaves out all values.
inline std::string rule_reply(const Tables& tables, const Dialogue& dialogue, bool placeholders) {
  SystemUtterance utterance;
  ScriptedTurn(tables, dialogue, utterance).answer(Script::kRule);
  std::string acts;
  std::string response = "here you are";
  for (int last = -1; const Tuple& tuple : utterance) {
    const bool books = tuple.domain() == kBooking;
    if (tuple.act != std::exchange(last, tuple.act)) {
      acts += fmt::format(" [{}] [{}]", domain_name(books ? dialogue.belief.topic : tuple.domain()),
                          books ? "offerbooked" : intent_name(tuple.intent()));
    }
    if (tuple.slot == kNoSlot) continue;
    const std::string word = word_for(tuple.slot);
    acts += " " + word;
    if (placeholders && tuple.intent() != Intent::kRequest)
      response += tuple.slot == kInternet || tuple.slot == kParking ? " " + word : " [value_" + word + "]";
  }
  return multiwoz::single_spaced(acts + " <eos_a> <sos_r> " + response + " <eos_r>");
}

class OnlineTest : public WithWorld {
 protected:
  void SetUp() override {
    WithWorld::SetUp();
    SKIP_WITHOUT_DATA("multiwoz-eval");
  }

  static const multiwoz::PreparedCorpus& corpus() {
    static const auto prepared = multiwoz::prepare_corpus(
        multiwoz::PrepareOptions::fetched(testing::data_path(), multiwoz::Split::kDev), cache_folder());
    return prepared;
  }
  /// Its vocabulary is so small that most slot words take several tokens.
  static const LanguageModel& model() {
    static const LanguageModel made = base_model(
        {.name = "",
         .scratch =
             Gpt2Config{
                 .vocabulary = 480, .positions = 192, .width = 16, .layers = 1, .heads = 1, .inner = 16}},
        dialogues_of(corpus(), multiwoz::Split::kDev, 40), 1);
    return made;
  }
  static const Format& format() {
    static const Format made(model().tokenizer, model().weights.config.positions);
    return made;
  }
  static Online& online() {
    static Online made(testing::cpu_backend(), world(), corpus(), testing::data_path(), format());
    return made;
  }

  /// A talk on the host, with its whole history.
  struct HostTalk {
    Talk talk;
    Tokens tokens = Tokens(1 << 14);

    explicit HostTalk(const Dialogue& opened) {
      talk.dialogue = opened;
      talk.history = {tokens.data(), static_cast<int32_t>(tokens.size())};
      talk.open(online().bridge());
    }
    void hear(const Tokens& reply, Hearing hearing = Hearing::kText) {
      SystemUtterance heard;
      talk.exchange(online().bridge(), reply.data(), static_cast<int>(reply.size()), hearing, heard);
    }
    [[nodiscard]] Tokens rule(bool placeholders = true) const {
      return format().words(rule_reply(tables(), talk.dialogue, placeholders));
    }
    [[nodiscard]] TokenSpan history() const { return TokenSpan(tokens).first(talk.history.length); }
    [[nodiscard]] Tokens last(Span span) const {
      const TokenSpan all = history();
      const auto first = std::find(all.rbegin(), all.rend(), format().opens(span)).base();
      return {first, std::find(first, all.end(), format().closes(span))};
    }
  };

  static Dialogue dialogue_number(int index, const GoalSource& goals = {}, const Temper& temper = {}) {
    Dialogue dialogue;
    dialogue.start(tables(), goals, temper, kSeries, index);
    return dialogue;
  }

  /// A user who has just stated these constraints, and will want the phone number.
  static Dialogue wanting(Domain domain, const std::vector<std::pair<Slot, std::string>>& constraints) {
    DomainGoal part;
    part.domain = domain;
    for (const auto& [slot, text] : constraints) part.info.set(slot, world().value(text));
    part.requests.set(domain == kTrain ? kTrainId : kPhone, kAsk);
    Dialogue dialogue;
    dialogue.key = kSeries;
    dialogue.user.goal.add(part);
    dialogue.open(tables(), {});
    return dialogue;
  }

  static SystemUtterance read(const Dialogue& dialogue, TokenSpan reply, Hearing hearing) {
    SystemUtterance utterance;
    ReplyReader(online().bridge(), dialogue, utterance)
        .read(reply.data(), static_cast<int>(reply.size()), hearing);
    return utterance;
  }
  static std::string heard(const Dialogue& dialogue, const std::string& reply, Hearing hearing) {
    return world().describe(read(dialogue, format().words(reply), hearing));
  }

  /// The rule system's dialogues on the host, and a stand-in for a model that knows its reply to each prompt.
  struct Recording {
    std::vector<Met> met;
    std::map<std::pair<uint64_t, Tokens>, Tokens> replies;

    explicit Recording(const Meeting& meeting) {
      for (int user = 0; user < std::ssize(meeting.users); ++user) {
        for (int index = 0; index < meeting.dialogues; ++index)
          record(user, dialogue_number(index, meeting.goals, meeting.users[user]));
      }
    }

    void record(int user, const Dialogue& opened) {
      HostTalk host(opened);
      Conversation whole;
      while (!host.talk.dialogue.over()) {
        Tokens reply = host.rule();
        reply.resize(std::min<size_t>(reply.size(), kLongestReply));
        const int length = host.talk.history.length;
        const TokenSpan prompt = host.history().last(std::min(length, format().window()));
        replies[{host.talk.dialogue.turn_key(Purpose::kSystem).bits, {prompt.begin(), prompt.end()}}] = reply;
        whole.replies.push_back({length, length + static_cast<int>(reply.size())});
        host.hear(reply);
      }
      whole.tokens.assign(host.history().begin(), host.history().end());
      met.push_back({user, host.talk.dialogue.verdict(tables()), whole});
    }

    [[nodiscard]] Online::Replier replier(Backend& backend) const {
      return [this, &backend](const GenerationBatch& batch) {
        for (int64_t row = 0; row < batch.count; ++row) {
          GenerationRequest request;
          backend.download(&request, batch.requests + row, sizeof(request));
          Tokens prompt(request.length);
          int32_t* const tokens = batch.tokens + row * batch.stride;
          backend.download(prompt.data(), tokens, prompt.size() * sizeof(int32_t));
          const Tokens& reply = replies.at({request.key.bits, prompt});
          backend.upload(tokens + request.length, reply.data(), reply.size() * sizeof(int32_t));
          const GenerationResult result{request.length + static_cast<int32_t>(reply.size())};
          backend.upload(batch.results + row, &result, sizeof(result));
        }
      };
    }
  };

  static void expect_same(const std::vector<Met>& found, const std::vector<Met>& expected) {
    ASSERT_EQ(found.size(), expected.size());
    for (size_t index = 0; index < found.size(); ++index) {
      EXPECT_EQ(found[index].user, expected[index].user) << index;
      EXPECT_TRUE(found[index].verdict == expected[index].verdict) << index;
      EXPECT_TRUE(found[index].conversation == expected[index].conversation) << index;
    }
  }
};

}  // namespace throng::multidomain

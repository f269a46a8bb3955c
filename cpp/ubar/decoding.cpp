#include "ubar/decoding.hpp"

#include "core/error.hpp"
#include "core/parallel.hpp"

namespace throng::ubar {
namespace {

using multiwoz::PreparedDialogue;

HostRequest request_for(TokenSpan history, const Format& format, Span last, int most) {
  const TokenSpan prompt = history.last(std::min<size_t>(history.size(), format.window()));
  HostRequest request{{prompt.begin(), prompt.end()}};
  request.request.stages[0].max_new = most;
  request.request.stages[0].stops[0] = format.closes(last);
  return request;
}

/// What the model writes after each prompt.
std::vector<Tokens> complete(Generator& generator, std::span<const HostRequest> requests) {
  const std::vector<HostResult> results = generator.generate(requests);
  std::vector<Tokens> written;
  for (size_t i = 0; i < requests.size(); ++i)
    written.emplace_back(results[i].tokens.begin() + std::ssize(requests[i].prompt), results[i].tokens.end());
  return written;
}

/// A dialogue that is being decoded, and where its results go.
struct Talk {
  const PreparedDialogue* dialogue;
  Conversation* conversation;
  std::vector<multiwoz::PredictedTurn>* predicted;
};

class Decoder {
 public:
  Decoder(Generator& generator, const Format& format, const multiwoz::DamdDatabase& database, Setting setting)
      : generator_(generator), format_(format), database_(database), setting_(setting) {}

  void run(std::vector<Talk> talks) {
    for (size_t turn = 0;; ++turn) {
      std::erase_if(talks, [&](const Talk& talk) { return turn >= talk.dialogue->turns.size(); });
      if (talks.empty()) return;
      parallel_for(talks.size(), [&](size_t i) { hear(talks[i], turn); });
      if (setting_ == Setting::kEndToEnd) {
        const std::vector<Tokens> beliefs = write(talks, Span::kBelief, kLongestBelief);
        parallel_for(talks.size(), [&](size_t i) { believe(talks[i], turn, beliefs[i]); });
      }
      parallel_for(talks.size(), [&](size_t i) { open_reply(talks[i], turn); });
      const int most = setting_ == Setting::kResponse ? kLongestResponse : kLongestReply;
      const std::vector<Tokens> replies = write(talks, Span::kResponse, most);
      parallel_for(talks.size(), [&](size_t i) { close_reply(talks[i], turn, replies[i]); });
    }
  }

 private:
  std::vector<Tokens> write(const std::vector<Talk>& talks, Span last, int most) {
    std::vector<HostRequest> requests;
    requests.reserve(talks.size());
    for (const Talk& talk : talks)
      requests.push_back(request_for(talk.conversation->tokens, format_, last, most));
    return complete(generator_, requests);
  }

  /// A span that ran into its limit is closed for the model, so that the next one starts as in training.
  void keep(const Tokens& written, Span span, Tokens& tokens) const {
    tokens.insert(tokens.end(), written.begin(), written.end());
    if (tokens.back() != format_.closes(span)) tokens.push_back(format_.closes(span));
  }

  void hear(const Talk& talk, size_t turn) const {
    const multiwoz::PreparedTurn& gold = talk.dialogue->turns[turn];
    Tokens& tokens = talk.conversation->tokens;
    format_.append(Span::kUser, gold.user, tokens);
    if (setting_ == Setting::kEndToEnd) {
      tokens.push_back(format_.opens(Span::kBelief));
    } else {
      format_.append(Span::kBelief, gold.belief, tokens);
      format_.append(Span::kMatches, gold.matches, tokens);
    }
  }

  void believe(const Talk& talk, size_t turn, const Tokens& belief) const {
    multiwoz::State state = multiwoz::parse_belief_span(format_.plain(belief));
    const int match_class = database_.match_class(talk.dialogue->turns[turn].queried_domain(), state);
    keep(belief, Span::kBelief, talk.conversation->tokens);
    format_.append(Span::kMatches, multiwoz::matches_token(match_class), talk.conversation->tokens);
    (*talk.predicted)[turn].state = std::move(state);
  }

  void open_reply(const Talk& talk, size_t turn) const {
    Tokens& tokens = talk.conversation->tokens;
    talk.conversation->replies.push_back({static_cast<int32_t>(tokens.size() + 1), 0});
    if (setting_ == Setting::kResponse) format_.append(Span::kActs, talk.dialogue->turns[turn].acts, tokens);
    tokens.push_back(format_.opens(setting_ == Setting::kResponse ? Span::kResponse : Span::kActs));
  }

  void close_reply(const Talk& talk, size_t turn, const Tokens& written) const {
    Conversation& conversation = *talk.conversation;
    conversation.replies[turn].end = static_cast<int32_t>(conversation.tokens.size() + written.size());
    keep(written, Span::kResponse, conversation.tokens);
    (*talk.predicted)[turn].response = format_.plain(format_.split(conversation.reply(turn)).response);
  }

  Generator& generator_;
  const Format& format_;
  const multiwoz::DamdDatabase& database_;
  Setting setting_;
};

/// A generous guess at the cache that a dialogue will take: the corpus has 67 tokens a turn with GPT-2's
/// vocabulary, and more with a small one.
int64_t room_for(const PreparedDialogue& dialogue) {
  constexpr int kTurnTokens = 96;
  return kTurnTokens * std::ssize(dialogue.turns) + kLongestReply;
}

}  // namespace

Decoded decode(Generator& generator, const Format& format, const multiwoz::DamdDatabase& database,
               const Dialogues& dialogues, Setting setting) {
  Decoded decoded;
  decoded.conversations.resize(dialogues.size());
  for (const PreparedDialogue* dialogue : dialogues)
    decoded.predictions.emplace_back(dialogue->id, dialogue->turns.size());

  // More dialogues than the cache holds would push out each other's keys at every turn.
  Decoder decoder(generator, format, database, setting);
  std::vector<Talk> cohort;
  int64_t room = 0;
  for (size_t i = 0; i < dialogues.size(); ++i) {
    room += room_for(*dialogues[i]);
    if (room > generator.options().cache_tokens) {
      decoder.run(std::exchange(cohort, {}));
      room = room_for(*dialogues[i]);
    }
    cohort.push_back({dialogues[i], &decoded.conversations[i], &decoded.predictions[i].second});
  }
  decoder.run(std::move(cohort));

  for (const Conversation& conversation : decoded.conversations) {
    for (size_t turn = 0; turn < conversation.replies.size(); ++turn, ++decoded.turns) {
      if (format.split(conversation.reply(turn)).well_formed) ++decoded.well_formed;
    }
  }
  return decoded;
}

// A dialogue's turns are asked for side by side, so they share its keys however small the cache is.
std::vector<std::vector<Tokens>> reply_to_each(Generator& generator, const Format& format,
                                               std::span<const Conversation> conversations) {
  constexpr size_t kRequestsAtOnce = 16384;  // Each takes a row as long as the longest prompt.
  std::vector<std::vector<Tokens>> replies(conversations.size());
  std::vector<HostRequest> requests;
  std::vector<size_t> owners;
  for (size_t i = 0; i < conversations.size(); ++i) {
    for (size_t turn = 0; turn < conversations[i].replies.size(); ++turn) {
      const TokenSpan prompt = conversations[i].prompt(turn, format.window());
      requests.push_back(request_for(prompt, format, Span::kResponse, kLongestReply));
      owners.push_back(i);
    }
    if (requests.size() < kRequestsAtOnce && i + 1 < conversations.size()) continue;
    std::vector<Tokens> written = complete(generator, requests);
    for (size_t at = 0; at < written.size(); ++at) replies[owners[at]].push_back(std::move(written[at]));
    requests.clear();
    owners.clear();
  }
  return replies;
}

}  // namespace throng::ubar

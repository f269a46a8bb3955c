#include "ubar/online.hpp"

#include <numeric>

#include "core/parallel.hpp"
#include "nn/decode/prompts.hpp"
#include "rl/ops.hpp"
#include "ubar/online_compiler.hpp"
#include "ubar/online_ops.hpp"

namespace throng::ubar {
namespace {

using multidomain::SystemUtterance;

/// Of the free memory, the lanes take at most one part in this many.
constexpr size_t kMemoryShare = 4;

int64_t dialogues_in(const Meeting& meeting) {
  return meeting.dialogues * (meeting.shares.empty() ? std::ssize(meeting.users) : 1);
}

/// Also checks the meeting.
Casting casting_of(const Meeting& meeting) {
  multidomain::Cast cast = multidomain::cast_of(meeting.users);
  require(meeting.dialogues >= 0 && dialogues_in(meeting) <= INT32_MAX, "a meeting cannot have {} dialogues",
          dialogues_in(meeting));
  decode::validate(meeting.sampling);
  if (!meeting.shares.empty()) {
    require(meeting.shares.size() == meeting.users.size(), "a meeting has {} shares for {} users",
            meeting.shares.size(), meeting.users.size());
    const float sum = std::accumulate(meeting.shares.begin(), meeting.shares.end(), 0.0F);
    require(std::isfinite(sum) && sum > 0 && std::ranges::min(meeting.shares) >= 0,
            "the users' shares must be finite, not negative, and not all zero");
    std::ranges::transform(meeting.shares, cast.shares, [sum](float share) { return share / sum; });
  }
  return {cast,
          meeting.goals,
          meeting.goal_order.has_value(),
          meeting.goal_order.value_or(RandomKey{}),
          meeting.series,
          meeting.first,
          meeting.shares.empty() ? meeting.dialogues : 0};
}

int stride_of(const Format& format) { return format.window() + kLongestReply; }

struct Played {
  Standing standing;
  std::vector<Tokens> replies;  ///< If they are kept.
};

/// A meeting in progress. A lane whose dialogue ends takes the next one, so the batch stays full.
class Session {
 public:
  Session(Backend& backend, const Bridge& bridge, const Format& format, const Meeting& meeting,
          const Casting& casting, Capacity capacity)
      : ops_(backend.rl().online()),
        bridge_(bridge),
        format_(format),
        meeting_(meeting),
        capacity_(capacity),
        casting_(backend, std::span(&casting, 1)),
        talks_(backend, capacity.lanes),
        standings_(backend, capacity.lanes),
        seats_(backend, capacity.lanes),
        histories_(backend, int64_t{capacity.lanes} * format.window()),
        requests_(backend, capacity.lanes),
        results_(backend, capacity.lanes),
        tokens_(backend, int64_t{capacity.lanes} * stride_of(format)),
        replies_(backend, int64_t{capacity.lanes} * (1 + kLongestReply)),
        played_(dialogues_in(meeting)),
        free_(capacity.lanes) {
    std::iota(free_.rbegin(), free_.rend(), 0);
  }

  static size_t bytes_per_lane(const Format& format) {
    return sizeof(Talk) + sizeof(Standing) + sizeof(GenerationRequest) + sizeof(GenerationResult) +
           2 * sizeof(int32_t) * stride_of(format);
  }

  std::vector<Played> run(const Online::Replier& replier) && {
    for (fill_lanes(); !busy_.empty(); fill_lanes()) exchange(replier);
    return std::move(played_);
  }

 private:
  Seating seat(std::span<const Seat> seats) {
    seats_.upload(seats);
    return {bridge_, talks_.data(), standings_.data(), seats_.data(), static_cast<int32_t>(seats.size())};
  }

  /// It may take several rounds, as a goal that wants nothing is over before the model has spoken.
  void fill_lanes() {
    const int64_t total = dialogues_in(meeting_);
    while (!free_.empty() && next_ < total) {
      std::vector<Seat> opened;
      for (; !free_.empty() && next_ < total; free_.pop_back()) opened.push_back({free_.back(), next_++});
      ops_.open({seat(opened), casting_.data(), histories_.data(), format_.window()});
      busy_.insert(busy_.end(), opened.begin(), opened.end());
      retire();
    }
  }

  /// A batch that overfilled the cache would evict its own keys before their next turn.
  [[nodiscard]] std::span<const Seat> next_batch() const {
    size_t count = 0;
    for (int64_t room = capacity_.tokens; count < busy_.size(); ++count) {
      const int length = played_[busy_[count].position].standing.length;
      // A window that slides starts afresh, while the last one's keys are still in the cache.
      room -= length > format_.window() ? 2 * stride_of(format_) : length + kLongestReply;
      if (room < 0 && count > 0) break;
    }
    return std::span(busy_).first(count);
  }

  void exchange(const Online::Replier& replier) {
    const Seating seating = seat(next_batch());
    const GenerationBatch batch{seating.count, requests_.data(), results_.data(), tokens_.data(),
                                stride_of(format_)};
    GenerationRequest pattern{.sampling = meeting_.sampling};
    pattern.stages[0].max_new = kLongestReply;
    pattern.stages[0].stops[0] = format_.closes(Span::kResponse);
    ops_.prompt({seating, pattern, requests_.data(), batch.tokens, batch.stride});
    replier(batch);
    const bool keeps = meeting_.keep_conversations;
    ops_.answer({seating, batch, meeting_.hearing, keeps ? replies_.data() : nullptr, kLongestReply});
    if (keeps) keep_replies(seating.count);
    retire();
  }

  void keep_replies(size_t count) {
    const Tokens replies = replies_.download(0, count * (1 + kLongestReply));
    for (size_t row = 0; row < count; ++row) {
      const int32_t* const reply = &replies[row * (1 + kLongestReply)];
      played_[busy_[row].position].replies.emplace_back(reply + 1, reply + 1 + reply[0]);
    }
  }

  void retire() {
    const std::vector<Standing> standings = standings_.download();
    for (const Seat& seat : busy_) {
      played_[seat.position].standing = standings[seat.lane];
      if (standings[seat.lane].over) free_.push_back(seat.lane);
    }
    std::erase_if(busy_, [&](const Seat& seat) { return standings[seat.lane].over; });
    if (meeting_.on_progress) meeting_.on_progress(next_ - std::ssize(busy_));
  }

  OnlineOps& ops_;
  const Bridge& bridge_;
  const Format& format_;
  const Meeting& meeting_;
  Capacity capacity_;
  Buffer<Casting> casting_;
  Buffer<Talk> talks_;
  Buffer<Standing> standings_;
  Buffer<Seat> seats_;
  Buffer<int32_t> histories_;
  Buffer<GenerationRequest> requests_;
  Buffer<GenerationResult> results_;
  Buffer<int32_t> tokens_;
  Buffer<int32_t> replies_;
  std::vector<Played> played_;
  std::vector<int32_t> free_;
  std::vector<Seat> busy_;  ///< In the order in which they began.
  int32_t next_ = 0;
};

}  // namespace

class Online::Engine {
 public:
  Engine(Backend& backend, const multidomain::World& world, const multiwoz::PreparedCorpus& corpus,
         const Path& data_folder, const Format& format, multiwoz::TrainTimes times)
      : simulator_(backend, world),
        format_(format),
        tables_(BridgeTables::compile(world, corpus, data_folder, format, times)),
        wording_(backend, tables_.phrasebook),
        host_(tables_.bridge(&world.tables(), tables_.phrasebook.wording(),
                             [](const auto& table) { return table.data(); })),
        device_(tables_.bridge(simulator_.tables(), wording_.wording(),
                               [this](const auto& table) { return upload(table); })) {}

  [[nodiscard]] const Bridge& host() const { return host_; }

  /// A dialogue in hand fills about half a window on average.
  [[nodiscard]] Capacity capacity_for(const Generator& generator) const {
    const auto affordable = static_cast<int64_t>(simulator_.backend().free_memory() / kMemoryShare /
                                                 Session::bytes_per_lane(format_));
    const int64_t tokens = generator.options().cache_tokens;
    return {static_cast<int>(std::max<int64_t>(1, std::min(2 * tokens / stride_of(format_), affordable))),
            tokens};
  }

  std::vector<Met> play(const Replier& replier, const Meeting& meeting, Capacity capacity) {
    require(capacity.lanes > 0, "dialogues cannot be played {} at a time", capacity.lanes);
    const Casting casting = casting_of(meeting);
    std::vector<Met> met(dialogues_in(meeting));
    if (met.empty()) return met;
    const Phase phase(simulator_.backend(), "online");
    capacity.lanes = std::min(capacity.lanes, static_cast<int>(met.size()));
    const std::vector<Played> played =
        Session(simulator_.backend(), device_, format_, meeting, casting, capacity).run(replier);
    parallel_for(met.size(), [&](size_t position) {
      const Played& own = played[position];
      met[position] = {own.standing.user, own.standing.verdict};
      if (!own.replies.empty())
        met[position].conversation = conversation(casting, meeting.hearing, static_cast<int>(position), own);
    });
    return met;
  }

  [[nodiscard]] multidomain::Transcript transcript(const Meeting& meeting, int position,
                                                   const Met& met) const {
    using namespace multidomain;
    const World& world = simulator_.world();
    require(position >= 0 && position < dialogues_in(meeting), "the meeting has no dialogue {}", position);
    Dialogue dialogue;
    const int user = casting_of(meeting).open(world.tables(), position, dialogue);
    Transcript result{world.describe(dialogue.user.goal)};
    const auto add_user = [&] {
      const Tokens words =
          tables_.phrasebook.word(Speaker::kUser, dialogue.said, dialogue.turn_key(Purpose::kUserWords));
      result.utterances.push_back({format_.plain(words), world.describe(dialogue.said)});
    };
    add_user();
    for (size_t turn = 0; !dialogue.over(); ++turn) {
      require(turn < met.conversation.replies.size(), "dialogue {} lacks its conversation", position);
      const TokenSpan reply = met.conversation.reply(turn);
      SystemUtterance heard;
      ReplyReader(host_, dialogue, heard).read(reply.data(), static_cast<int>(reply.size()), meeting.hearing);
      result.utterances.push_back({filled(format_.split(reply).response, heard), world.describe(heard)});
      dialogue.exchange(world.tables(), heard);
      add_user();
    }
    result.conclude(dialogue.verdict(world.tables()), meeting.users[user]);
    return result;
  }

 private:
  template <class T>
  const T* upload(const std::vector<T>& table) {
    return reinterpret_cast<const T*>(
        uploads_.emplace_back(simulator_.backend(), std::as_bytes(std::span(table))).data());
  }

  /// The device keeps only a window of each history, so the host plays the dialogue again from its replies.
  [[nodiscard]] Conversation conversation(const Casting& casting, Hearing hearing, int position,
                                          const Played& played) const {
    const auto& [standing, replies] = played;
    Conversation whole{Tokens(standing.length), {}};
    Talk talk;
    casting.open(*host_.tables, position, talk.dialogue);
    talk.history = {whole.tokens.data(), standing.length};
    talk.open(host_);
    SystemUtterance heard;
    for (const Tokens& reply : replies) {
      if (talk.dialogue.over()) break;
      const auto length = static_cast<int32_t>(reply.size());
      whole.replies.push_back({talk.history.length, talk.history.length + length});
      talk.exchange(host_, reply.data(), length, hearing, heard);
    }
    require(
        talk.history.length == standing.length && talk.dialogue.verdict(*host_.tables) == standing.verdict,
        "dialogue {} went differently on the device and on the host", position);
    return whole;
  }

  /// Placeholders of one slot take its values in turn, and then keep the last.
  [[nodiscard]] std::string filled(TokenSpan response, const SystemUtterance& heard) const {
    using namespace multidomain;
    Tokens known;
    std::ranges::copy_if(response, std::back_inserter(known),
                         [&](int32_t token) { return token < host_.vocabulary; });
    const std::string text = format_.plain(known);
    int used[kSlots] = {};
    Words words;
    for (const std::string_view word : multiwoz::word_views(text)) {
      const Slot slot = word.starts_with('[') ? host_.term(word_hash(word)).shows : kNoSlot;
      std::vector<Value> values;
      for (const Tuple& tuple : heard) {
        const bool gives =
            slot != kNoSlot && spoken_slot(tuple.slot) == slot && tuple.intent() != Intent::kRequest;
        if (gives) values.push_back(tuple.value);
      }
      if (values.empty()) {
        words.emplace_back(word);
      } else {
        words.push_back(simulator_.world().text(values[std::min<size_t>(used[slot]++, values.size() - 1)]));
      }
    }
    return join(words);
  }

  multidomain::Simulator simulator_;
  const Format& format_;
  BridgeTables tables_;
  multidomain::DeviceWording wording_;
  std::vector<Buffer<std::byte>> uploads_;
  Bridge host_;
  Bridge device_;
};

Online::Online(Backend& backend, const multidomain::World& world, const multiwoz::PreparedCorpus& corpus,
               const Path& data_folder, const Format& format, multiwoz::TrainTimes times)
    : engine_(std::make_unique<Engine>(backend, world, corpus, data_folder, format, times)) {}

Online::~Online() = default;

std::vector<Met> Online::play(Generator& generator, const Meeting& meeting) {
  return play([&](const GenerationBatch& batch) { generator.generate(batch); }, meeting,
              engine_->capacity_for(generator));
}

std::vector<Met> Online::play(const Replier& replier, const Meeting& meeting, Capacity capacity) {
  return engine_->play(replier, meeting, capacity);
}

multidomain::Transcript Online::transcript(const Meeting& meeting, int position, const Met& met) const {
  return engine_->transcript(meeting, position, met);
}

const Bridge& Online::bridge() const { return engine_->host(); }

}  // namespace throng::ubar

#include "users/gpt/model.hpp"

#include <algorithm>

#include "dialogue/sentence_book.hpp"

namespace throng::gpt {
namespace {

/// What a dialogue recalls: a span or, in the paper's form, a turn up to its acts and the turns before it.
struct Memory {
  int32_t earlier = kNone;
  SlotSet replaced = 0;
  Tokens tokens;
};

class GptModel final : public UserModel {
 public:
  GptModel(Backend& backend, const Task& task, SentenceBook& book, const LanguageModel& network, Form form,
           const GeneratorOptions& options)
      : backend_(backend),
        task_(task),
        book_(book),
        form_(form),
        positions_(network.weights.config.positions),
        tokenizer_(network.tokenizer),
        encoder_(tokenizer_),
        generator_(backend, network.weights, options),
        no_span_(encoder_(span_part({}))),
        end_of_span_(encoder_.id(kEndOfSpan)),
        end_of_acts_(encoder_.id(kEndOfActs)),
        end_of_sentence_(encoder_.id(kEndOfSentence)) {}

  [[nodiscard]] bool repeatable() const override { return true; }

  void answer(const UserRequest* requests, int count, UserReply* replies) override {
    if (count == 0) return;
    const Phase phase(backend_, "GPT user");
    std::vector<UserRequest> asked(count);
    backend_.download(asked.data(), requests, count * sizeof(UserRequest));
    std::vector<UserReply> answers;
    answers.reserve(count);
    // In parts, so that the prompts of a large call do not take gigabytes.
    constexpr size_t kPart = 1 << 14;
    for (size_t first = 0; first < asked.size(); first += kPart)
      answer_on_host(std::span(asked).subspan(first, std::min(kPart, asked.size() - first)), answers);
    backend_.upload(replies, answers.data(), count * sizeof(UserReply));
  }

  [[nodiscard]] size_t remembered_bytes() const override { return remembered_bytes_; }

  void forget() override {
    memories_.clear();
    memory_numbers_.clear();
    parsed_.clear();
    remembered_bytes_ = 0;
  }

 private:
  /// What a reply needs beyond its tokens.
  struct Pending {
    int32_t earlier;
    SlotSet replaced;
    int turn_tokens;  ///< At the end of the prompt.
  };

  void answer_on_host(std::span<const UserRequest> requests, std::vector<UserReply>& replies) {
    std::vector<HostRequest> prompts(requests.size());
    std::vector<Pending> pending;
    for (size_t i = 0; i < requests.size(); ++i) pending.push_back(prepare(requests[i], prompts[i]));
    const std::vector<HostResult> results = generator_.generate(prompts);
    for (size_t i = 0; i < requests.size(); ++i)
      replies.push_back(finish(pending[i], prompts[i], results[i]));
  }

  Pending prepare(const UserRequest& request, HostRequest& prompt) {
    const bool opening = request.system.act == SystemAct::kStart;
    const UserReply previous = opening ? UserReply{} : request.previous;
    Tokens& tokens = prompt.prompt;
    recall(previous.memory, tokens);
    const size_t recalled = tokens.size();
    encoder_.append(sentence_part(opening ? "" : book_.with_values(previous.sentence, request.values)),
                    tokens);
    const Tokens& system = system_tokens(request.system);
    tokens.insert(tokens.end(), system.begin(), system.end());
    const size_t turn_tokens = tokens.size() - recalled;

    GoalState goal{opening ? SlotSet{0} : memories_[previous.memory].replaced};
    goal.advance(form_, request.goal, request.system.act == SystemAct::kNoMatch);
    prompt.forced = goal_tokens(request.goal, goal);
    const auto forced = static_cast<int32_t>(prompt.forced.size());
    prompt.request.stages[0] = {0, kMostSpanTokens, {end_of_span_, -1, -1, -1}};
    prompt.request.stages[1] = {forced, kMostReplyTokens, {end_of_sentence_, -1, -1, -1}};
    const size_t room = std::max(positions_ - kMostSpanTokens - forced - kMostReplyTokens, 1);
    if (tokens.size() > room) tokens.erase(tokens.begin(), tokens.end() - static_cast<ptrdiff_t>(room));
    return {previous.memory, goal.replaced, static_cast<int>(std::min(turn_tokens, room))};
  }

  void recall(int32_t number, Tokens& tokens) const {
    if (number == kNone) {
      tokens = no_span_;
      return;
    }
    const Memory& memory = memories_.at(number);
    if (form_.whole_history) recall(memory.earlier, tokens);
    tokens.insert(tokens.end(), memory.tokens.begin(), memory.tokens.end());
  }

  const Tokens& system_tokens(const SystemTurn& turn) {
    const auto [entry, is_new] = system_parts_.try_emplace(task_.tables.sentence_of(turn));
    if (is_new) entry->second = encoder_(system_part(heard_text(task_, turn)));
    return entry->second;
  }

  const Tokens& goal_tokens(const GoalOutline& goal, GoalState state) {
    const uint64_t key = uint64_t{goal.first} << 48 | uint64_t{goal.second} << 32 |
                         uint64_t{goal.requests} << 16 | uint64_t{state.replaced} << 1 |
                         uint64_t{state.is_new};
    const auto [entry, is_new] = goal_parts_.try_emplace(key);
    if (is_new) entry->second = encoder_(goal_part(task_.schema, goal, state));
    return entry->second;
  }

  UserReply finish(const Pending& pending, const HostRequest& prompt, const HostResult& result) {
    const auto span = result.tokens.begin() + std::ssize(prompt.prompt);
    const auto goal = result.tokens.begin() + result.result.stage_ends[0];
    const auto written = goal + std::min(std::ssize(prompt.forced), result.tokens.end() - goal);
    UserReply reply = parse({written, result.tokens.end()});
    if (!reply.parsed) return reply;
    if (form_.whole_history) {
      const auto sentence = form_.acts ? std::find(written, result.tokens.end(), end_of_acts_) + 1 : written;
      reply.memory = remember({pending.earlier, pending.replaced, {span - pending.turn_tokens, sentence}});
    } else {
      reply.memory = remember({kNone, 0, {span, goal}});
    }
    return reply;
  }

  UserReply parse(std::span<const int32_t> tokens) {
    const auto [entry, is_new] =
        parsed_.try_emplace(std::string(bytes_of(tokens)), UserReply{.parsed = false});
    if (!is_new) return entry->second;
    remembered_bytes_ += kEntryBytes + tokens.size_bytes();
    if (const std::optional<Reply> reply = parse_reply(form_, tokenizer_, tokens))
      entry->second = {.sentence = book_.add(reply->sentence), .act = reply->act};
    return entry->second;
  }

  int32_t remember(Memory memory) {
    const int32_t head[] = {memory.earlier, memory.replaced};
    std::string key(bytes_of<int32_t>(head));
    key += bytes_of<int32_t>(memory.tokens);
    const auto [entry, is_new] = memory_numbers_.try_emplace(std::move(key), memories_.size());
    if (is_new) {
      remembered_bytes_ += kEntryBytes + sizeof memory + 2 * entry->first.size();
      memories_.push_back(std::move(memory));
    }
    return entry->second;
  }

  static constexpr size_t kEntryBytes = 96;  ///< About what a hash table spends on an entry.

  Backend& backend_;
  const Task& task_;
  SentenceBook& book_;
  Form form_;
  int positions_;
  BpeTokenizer tokenizer_;
  WordEncoder encoder_;
  Generator generator_;
  Tokens no_span_;
  int32_t end_of_span_;
  int32_t end_of_acts_;
  int32_t end_of_sentence_;
  std::unordered_map<int, Tokens> system_parts_;
  std::unordered_map<uint64_t, Tokens> goal_parts_;

  std::vector<Memory> memories_;
  std::unordered_map<std::string, int32_t> memory_numbers_;
  std::unordered_map<std::string, UserReply> parsed_;
  size_t remembered_bytes_ = 0;
};

}  // namespace

GeneratorOptions Decoding::options(Backend& backend, const Gpt2Config& config) const {
  const DType dtype = choose_dtype(precision, backend.device());
  constexpr int64_t kTokensPerSeat = 256;
  const bool on_gpu = backend.device() == Device::kCuda;
  const int seats = on_gpu ? 1024 : 128;
  const int64_t bytes =
      std::min(static_cast<int64_t>(cache_gb * 1e9), static_cast<int64_t>(backend.free_memory() / 10));
  const int64_t affordable = bytes / (2 * size_of(dtype) * config.layers * config.width);
  return {.dtype = dtype,
          .seats = seats,
          .cache_tokens = std::max<int64_t>(std::min(affordable, seats * kTokensPerSeat), config.positions),
          .drafts = drafts,
          .tuned_rows = tuned_rows};
}

std::unique_ptr<UserModel> make_model(Backend& backend, const Task& task, SentenceBook& book,
                                      const LanguageModel& network, Form form,
                                      const GeneratorOptions& options) {
  return std::make_unique<GptModel>(backend, task, book, network, form, options);
}

}  // namespace throng::gpt

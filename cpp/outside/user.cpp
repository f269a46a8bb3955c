#include "outside/user.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "dialogue/sentence_book.hpp"
#include "text/regex.hpp"

namespace throng::outside {
namespace {

constexpr size_t kLongestSentence = 4096;

class CalledUser final : public UserModel {
 public:
  CalledUser(Backend& backend, SentenceBook& book, User user)
      : backend_(backend), book_(book), user_(std::move(user)) {}

  [[nodiscard]] bool repeatable() const override { return false; }
  void reserve(size_t lanes) override { histories_.resize(lanes); }

  void answer(const UserRequest* requests, int count, UserReply* replies) override {
    std::vector<UserRequest> queue(count);
    backend_.download(queue.data(), requests, queue.size() * sizeof(UserRequest));
    // Threads fill the queue in any order, and the caller may draw random numbers of its own.
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int place) { return queue[place].lane; });
    std::vector<UserPrompt> prompts;
    for (const int place : order) prompts.push_back(prompt_for(queue[place]));

    const std::vector<UserAnswer> answers = user_.answer(prompts);
    require(answers.size() == prompts.size(), "the user \"{}\" gave {} replies to {} prompts", user_.name,
            answers.size(), prompts.size());
    std::vector<UserReply> compiled(count);
    for (int i = 0; i < count; ++i) compiled[order[i]] = reply_for(answers[i]);
    backend_.upload(replies, compiled.data(), compiled.size() * sizeof(UserReply));
  }

 private:
  [[nodiscard]] Placeholders placeholders(SlotSet slots) const {
    Placeholders named;
    for (const Slot* slot : book_.task().schema.value_slots(slots))
      named.emplace_back(slot->name, slot->placeholder);
    return named;
  }

  [[nodiscard]] Words names(UserAct act, SlotSet slots) const {
    Words named;
    for (const Slot* slot : book_.task().schema.slots_of(act, slots)) named.push_back(slot->name);
    return named;
  }

  UserPrompt prompt_for(const UserRequest& request) {
    Words& history = histories_[request.lane];
    if (request.system.act == SystemAct::kStart) {
      history.clear();
    } else {
      history.push_back(book_.with_values(request.previous.sentence, request.values));
      history.push_back(book_.task().system_text(request.system));
    }
    return {placeholders(request.goal.first & kSearchSlots),
            placeholders(request.goal.first & ~kSearchSlots),
            names(UserAct::kInformType, request.goal.second),
            names(UserAct::kAskInfo, request.goal.requests),
            history,
            kSystemActNames[index_of(request.system.act)],
            placeholders(request.system.asked),
            request.noise.bits};
  }

  UserReply reply_for(const UserAnswer& answer) {
    if (!answer.sentence) return {.parsed = false};
    require(answer.act.has_value() == user_.gives_acts,
            "the user \"{}\" was said to give {}, and replied {} an act", user_.name,
            user_.gives_acts ? "acts" : "sentences alone", answer.act ? "with" : "without");
    require(answer.sentence->size() <= kLongestSentence,
            "the user \"{}\" replied with {} bytes, and the limit is {}", user_.name, answer.sentence->size(),
            kLongestSentence);
    // A transcript has a line for each turn.
    static const Regex gaps(R"(\s+)");
    UserReply reply{book_.add(gaps.replace_all(*answer.sentence, " "))};
    if (!answer.act) return reply;
    const auto* const act = std::ranges::find(kUserActNames, *answer.act);
    require(act != kUserActNames.end(), "the user \"{}\" gave the act \"{}\", and the acts are {}",
            user_.name, *answer.act, fmt::join(kUserActNames, ", "));
    reply.act = static_cast<UserAct>(act - kUserActNames.begin());
    return reply;
  }

  Backend& backend_;
  SentenceBook& book_;
  User user_;
  std::vector<Words> histories_;  ///< [lane]
};

}  // namespace

void add_users(Backend& backend, Task& task, const std::vector<User>& users) {
  // Names become parts of strategies and of paths.
  static const Regex plain(R"(\A[A-Za-z0-9_-]{1,64}\z)");
  for (const User& user : users) {
    require(plain.contains_match(user.name),
            "a user's name must be 1 to 64 letters, digits, - or _, not \"{}\"", user.name);
    require(
        std::ranges::count(task.users, user.name) + std::ranges::count(task.users_on_request, user.name) == 0,
        "the task already has a user named \"{}\"", user.name);
    const auto make = [user](Backend& device, const Task& /*task*/, SentenceBook& book) {
      return std::make_unique<CalledUser>(device, book, user);
    };
    task.add_model_user(backend, user.name,
                        {.mind = user.gives_acts ? Mind::kActsAndSentences : Mind::kSentences,
                         .second_choice = SecondChoice::kAfterRefusal,
                         .signature = fmt::format("outside {} {}", user.gives_acts, user.version),
                         .description = "written outside the engine",
                         .make = make},
                        "");
  }
}

}  // namespace throng::outside

#include "chat/ubar_system.hpp"

#include "data/folders.hpp"
#include "nn/decode/generator.hpp"
#include "nn/language_model.hpp"

namespace throng::chat {
namespace {

using ubar::Span;
using ubar::Tokens;

constexpr int kMostTurns = 30;
constexpr size_t kMostWords = 64;

/// Only the databases are wanted, so the smallest split will do.
multiwoz::PrepareOptions corpus_files(const Path& data) {
  return multiwoz::PrepareOptions::fetched(data, multiwoz::Split::kDev);
}

}  // namespace

UbarSystem::UbarSystem(ubar::Format format, Writer writer, const Path& data, multiwoz::TrainTimes times)
    : UbarSystem(std::move(format), std::move(writer), corpus_files(data),
                 multiwoz::prepare_corpus(corpus_files(data), cache_folder()), times) {}

UbarSystem::UbarSystem(ubar::Format format, Writer writer, const multiwoz::PrepareOptions& files,
                       const multiwoz::PreparedCorpus& corpus, multiwoz::TrainTimes times)
    : format_(std::move(format)),
      writer_(std::move(writer)),
      cleaner_(read_text(files.mapping)),
      database_(corpus.cleaned_databases, times),
      filler_(corpus.databases, corpus.cleaned_databases),
      signature_(corpus.identity.hash()) {}

void UbarSystem::start(RandomKey key) {
  filler_.start(key);
  history_.clear();
  belief_.clear();
  domain_ = "general";
}

Tokens UbarSystem::write(Span first, Span last, int most) {
  history_.push_back(format_.opens(first));
  const size_t seen = std::min<size_t>(history_.size(), format_.window());
  Tokens written = writer_(ubar::TokenSpan(history_).last(seen), format_.closes(last), most);
  history_.insert(history_.end(), written.begin(), written.end());
  if (history_.back() != format_.closes(last)) history_.push_back(format_.closes(last));
  return written;
}

Turn UbarSystem::answer(const std::string& said) {
  Turn turn{.said = said, .heard = as_corpus_text(cleaner_, said)};
  const size_t length = multiwoz::word_views(turn.heard).size();
  if (length == 0) throw Unreadable("That line has no words.");
  if (length > kMostWords)
    throw Unreadable(fmt::format("That is too long: a turn has at most {} words and marks.", kMostWords));
  format_.append(Span::kUser, turn.heard, history_);

  turn.state = format_.plain(write(Span::kBelief, Span::kBelief, ubar::kLongestBelief));
  multiwoz::State belief = multiwoz::parse_belief_span(turn.state);
  domain_ = domain_of_turn(belief_, belief, turn.heard, domain_);
  belief_ = std::move(belief);
  const std::string matches = multiwoz::matches_token(database_.match_class(domain_, belief_));
  format_.append(Span::kMatches, matches, history_);
  turn.database = domain_ + " " + matches;

  const Tokens reply = write(Span::kActs, Span::kResponse, ubar::kLongestReply);
  const ubar::Format::ReplyParts parts = format_.split(reply);
  turn.acts = format_.plain(parts.acts);
  turn.wrote = format_.plain(parts.response);
  turn.answer = filler_.fill(turn.wrote, turn.acts, domain_, belief_);
  turn.farewell = multiwoz::contains(turn.acts, "[bye]");
  domain_ = domain_of_acts(turn.acts, domain_);
  return turn;
}

int UbarSystem::most_turns() const { return kMostTurns; }

std::string UbarSystem::instructions() const {
  return "Ask about restaurants, hotels, attractions, trains or taxis in Cambridge, in your own words.";
}

std::unique_ptr<System> open_ubar_system(Backend& backend, const SystemChoice& choice, const Path& data) {
  const GeneratorOptions options{
      .dtype = choose_dtype(choice.dtype.empty() ? "fp32" : choice.dtype, backend.device()), .seats = 1};
  LanguageModel model = LanguageModel::load(choice.policy);
  ubar::Format format(std::move(model.tokenizer), model.weights.config.positions);
  const auto generator = std::make_shared<Generator>(backend, model.weights, options);
  const auto writer = [generator](ubar::TokenSpan prompt, int32_t stop, int most) {
    HostRequest request{{prompt.begin(), prompt.end()}};
    request.request.stages[0].max_new = most;
    request.request.stages[0].stops[0] = stop;
    const Tokens whole = generator->generate({&request, 1}).front().tokens;
    return Tokens(whole.begin() + std::ssize(prompt), whole.end());
  };
  return std::make_unique<UbarSystem>(
      std::move(format), writer, data,
      choice.reversed_train_times ? multiwoz::TrainTimes::kReversed : multiwoz::TrainTimes::kCorrect);
}

}  // namespace throng::chat

#pragma once

#include <functional>

#include "chat/system.hpp"
#include "chat/ubar_text.hpp"
#include "multiwoz/prepare.hpp"
#include "ubar/format.hpp"

namespace throng::chat {

/// A UBAR model, end to end: it writes the belief, and then the acts and the response.
class UbarSystem final : public System {
 public:
  /// The model: at most `most` tokens to follow `prompt`, of which only the last may be `stop`.
  using Writer = std::function<ubar::Tokens(ubar::TokenSpan prompt, int32_t stop, int most)>;

  /// `times` says how the model's training data counted trains.
  UbarSystem(ubar::Format format, Writer writer, const Path& data, multiwoz::TrainTimes times);

  void start(RandomKey key) override;
  Turn answer(const std::string& said) override;
  [[nodiscard]] int most_turns() const override;
  [[nodiscard]] std::string instructions() const override;
  [[nodiscard]] std::string signature() const override { return signature_; }

 private:
  UbarSystem(ubar::Format format, Writer writer, const multiwoz::PrepareOptions& files,
             const multiwoz::PreparedCorpus& corpus, multiwoz::TrainTimes times);
  /// Has the model write from the opening of `first` to the close of `last`, and returns what it wrote.
  ubar::Tokens write(ubar::Span first, ubar::Span last, int most);

  ubar::Format format_;
  Writer writer_;
  multiwoz::Cleaner cleaner_;
  multiwoz::DamdDatabase database_;
  Filler filler_;
  std::string signature_;
  ubar::Tokens history_;
  multiwoz::State belief_;
  std::string domain_;
};

}  // namespace throng::chat

#include "experiments/course.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/progress.hpp"
#include "data/lines.hpp"
#include "experiments/interrupt.hpp"
#include "nn/language_model.hpp"

namespace throng {
namespace {

constexpr const char* kStateKind = "tune-state";
constexpr int kStateFormat = 1;

/// With the weights, the optimiser and the course's own state, all that is needed to go on.
struct Counters {
  int64_t step = 0;
  int64_t logged_step = 0;
  int64_t best_step = -1;
  double best_loss = 0;
  size_t metrics_length = 0;
};
// NOLINTNEXTLINE(readability-identifier-naming): the library names the macro's variables
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Counters, step, logged_step, best_step, best_loss, metrics_length)

class Follower {
 public:
  Follower(Course& course, const Timetable& timetable, const BpeTokenizer& tokenizer, RunFolder& folder)
      : course_(course), timetable_(timetable), tokenizer_(tokenizer), folder_(folder) {}

  Json run(const std::string& label) {
    restore();
    if (counters_.best_step < 0) validate();
    train(label);
    save_model("last");
    Json outcome = {{"steps", counters_.step}};
    for (const auto& [text, origin] : read_lines(folder_.metrics_file())) {
      const Json line = parse_json(text, origin);
      if (!line.contains("validation_loss")) continue;
      if (line.at("step") == 0) outcome["first"] = line;
      if (line.at("step") == counters_.best_step) outcome["best"] = line;
      if (line.at("step") == counters_.step) outcome["last"] = line;
    }
    if (const std::string trouble = course_.trouble(); !trouble.empty()) {
      fmt::print(stderr, "{}: stopped after step {}: {}\n", label, counters_.step, trouble);
      outcome["stopped"] = trouble;
    }
    return outcome;
  }

 private:
  void train(const std::string& label) {
    const int64_t total = course_.steps_an_epoch() * timetable_.epochs;
    const int64_t validate_every =
        timetable_.validate_every > 0 ? timetable_.validate_every : course_.steps_an_epoch();
    const auto is_over = [&] { return counters_.step == total || !course_.trouble().empty(); };
    Progress progress(label, "steps", total, counters_.step);
    Stopwatch since_saved;
    while (!is_over()) {
      course_.step(counters_.step, timetable_.rate(counters_.step, total));
      const bool validating = ++counters_.step % validate_every == 0 || is_over();
      if (validating || counters_.step % timetable_.log_every == 0) progress.set_note(log_training());
      if (validating) validate();
      progress.update(counters_.step);
      const bool stopping = InterruptGuard::requested();
      if (stopping || since_saved.seconds() >= timetable_.save_seconds) {
        save_state();
        since_saved.restart();
      }
      if (stopping) throw Interrupted();
    }
  }

  void log(const Json& figures) {
    Json line = {{"step", counters_.step}};
    line.update(figures);
    folder_.log(line);
    folder_.flush_metrics();
  }

  /// Returns a note for the progress bar.
  std::string log_training() {
    const AdamState state = course_.optimizer().checked_state();
    Json figures = course_.take_figures(counters_.step - counters_.logged_step);
    counters_.logged_step = counters_.step;
    figures.update({{"gradient_norm", state.gradient_norm}, {"learning_rate", state.learning_rate}});
    log(figures);
    return fmt::format("loss {:.3f}", figures.at("loss").get<double>());
  }

  void validate() {
    const Json figures = course_.validate();
    const double loss = figures.at("validation_loss");
    require(std::isfinite(loss), "training diverged: the validation loss at step {} is {}", counters_.step,
            loss);
    log(figures);
    if (counters_.step > 0 && loss >= counters_.best_loss) return;
    counters_.best_step = counters_.step;
    counters_.best_loss = loss;
    if (timetable_.keep_best) save_model("best");
  }

  void save_model(const std::string& name) {
    LanguageModel model{course_.model().weights(), tokenizer_};
    model.weights.config = course_.config();
    model.save(folder_.checkpoint(name));
  }

  void save_state() {
    TensorFile state = course_.model().parameters().weights();
    course_.optimizer().save(state);
    counters_.metrics_length = folder_.flush_metrics();
    Json counters = course_.state();
    counters.update(Json(nlohmann::json(counters_)));
    state.metadata["counters"] = counters.dump();
    state.save(folder_.state_file(), kStateKind, kStateFormat);
  }

  void restore() {
    if (exists(folder_.state_file())) {
      const TensorFile state = TensorFile::load(folder_.state_file(), kStateKind, kStateFormat);
      const Json counters = parse_json(state.metadata_at("counters"), state.origin());
      course_.restore(counters);
      counters_ = nlohmann::json(counters).get<Counters>();
      course_.model().parameters().load(state);
      course_.optimizer().load(state);
    }
    folder_.rewind_metrics(counters_.metrics_length);
  }

  Course& course_;
  const Timetable& timetable_;
  const BpeTokenizer& tokenizer_;
  RunFolder& folder_;
  Counters counters_;
};

}  // namespace

Json follow(Course& course, const Timetable& timetable, const BpeTokenizer& tokenizer, RunFolder& folder,
            const std::string& label) {
  return Follower(course, timetable, tokenizer, folder).run(label);
}

}  // namespace throng

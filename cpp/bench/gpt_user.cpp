// Whole dialogues between the rule system and the GPT user, with every turn through the network.
#include <fmt/format.h>

#include "bench/bench.hpp"
#include "rl/act_classifier.hpp"
#include "rl/evaluation.hpp"
#include "users/kinds.hpp"

namespace throng::bench {
namespace {

Settings models_for(const Context& context) {
  const Sizes& sizes = context.sizes;
  Settings models = Settings::parse("", "the benchmark's sizes");
  if (sizes["scratch"] != 0) models.assign("gpt.from=scratch");
  if (sizes["paper"] != 0) models.assign("gpt.form=paper");
  models.assign(fmt::format("gpt.decoding.precision={}", dtype_name(context.dtype)));
  for (const char* key : {"drafts", "tuned_rows"})
    models.assign(fmt::format("gpt.decoding.{}={}", key, sizes[key]));
  return models;
}

std::vector<Measurement> measure(const Context& context) {
  Backend& backend = context.backend;
  Task task = Task::load("restaurant", context.data);
  UserKinds(models_for(context)).add(backend, task, {"gpt"});
  const TensorFile classifier = act_classifier(backend, task);
  Environment uncached(backend, task, classifier, 0);
  Environment cached(backend, task, classifier);
  const Cast cast = cast_of(task, {"gpt"});
  const auto most = static_cast<int>(context.sizes["dialogues"]);
  uint64_t seed = 0;

  std::vector<Measurement> measurements;
  for (const int dialogues : {most, 64, 1}) {
    const auto play = [&](Environment& environment) {
      return evaluate(environment, {Chooser::kRule}, {cast, dialogues, seed}).scores[0];
    };
    const Score score = play(uncached);
    const Score expected = play(cached);
    require(score.success == expected.success && score.turns == expected.turns,
            "without the cache, the success is {}% in {} turns; with it, {}% in {}", score.success,
            score.turns, expected.success, expected.turns);
    Measurement& measurement = measurements.emplace_back();
    measurement.label = fmt::format("{} at once", dialogues);
    measurement.check =
        fmt::format("success {:.1f}% in {:.2f} turns, as with the cache", score.success, score.turns);
    measurement.work = dialogues;
    measurement.unit = "dialogues";
    const uint64_t answered_before = uncached.answered();
    const uint64_t seed_before = seed;
    measurement.timing = time_calls(context, [&] {
      ++seed;
      play(uncached);
    });
    const double turns =
        static_cast<double>(uncached.answered() - answered_before) / static_cast<double>(seed - seed_before);
    measurement.figures = {{"user turns/s", turns / measurement.timing.seconds}};
  }
  return measurements;
}

}  // namespace

Benchmark gpt_user_benchmark() {
  return {"gpt_user", "dialogues with the GPT user and no cache of replies; it is trained on first use",
          "dialogues=4096,scratch=0,paper=0,drafts=15,tuned_rows=512", "dialogues=512,scratch=1", measure};
}

}  // namespace throng::bench

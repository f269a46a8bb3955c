#include <csignal>
#include <nlohmann/json.hpp>

#include "core/random.hpp"
#include "experiments/experiment.hpp"
#include "experiments/interrupt.hpp"
#include "experiments/tune_settings.hpp"
#include "nn/language_model.hpp"
#include "support/support.hpp"

namespace throng::testing {
namespace {

using ::testing::ElementsAre;
using Overrides = std::vector<std::string>;

std::string made_up_texts(int count) {
  const std::vector<std::string> places = {"north", "south", "east", "west", "centre"};
  std::string lines;
  for (int i = 0; i < count; ++i) {
    const std::string& place = places[RandomKey::from_seed(i).below(5)];
    lines +=
        Json{{"text", fmt::format("<user> a table in the {0} <system> booked in the {0}", place)}}.dump() +
        "\n";
  }
  return lines;
}

/// Runs the shipped config for small models, made smaller still.
class Tune : public ::testing::Test {
 protected:
  Json run(const std::string& name, const Overrides& overrides = {}, Backend& backend = cpu_backend()) {
    Settings config = Settings::load(source_folder() / "configs/tune/small.toml");
    for (const char* fixed : {"model.width=64", "model.heads=1", "model.layers=1", "training.epochs=4",
                              "training.batch=8", "training.warmup_steps=2", "training.learning_rate=0.01",
                              "training.log_every=2", R"(model.added_tokens=["<user>", "<system>"])"})
      config.assign(fixed);
    config.assign("data.train=" + data.string());
    for (const std::string& assignment : overrides) config.assign(assignment);
    const auto experiment = make_experiment(config);
    experiment->prepare(backend, {});
    if (std::exchange(interrupt, false)) std::raise(SIGINT);
    RunFolder out(folder / name, config.resolved(), true);
    experiment->run(backend, out);
    Json results = read_json(out.results_file());
    results.erase("timing");
    return results;
  }

  /// A run that is asked to stop from the start takes one step.
  void run_one_step(const std::string& name, Backend& backend = cpu_backend()) {
    interrupt = true;
    EXPECT_THROW(run(name, {}, backend), Interrupted);
  }

  void check_resume(Backend& backend) {
    const Json unbroken = run("unbroken", {}, backend);
    EXPECT_LT(unbroken["best"]["validation_loss"], 1.5);
    EXPECT_GT(unbroken["first"]["validation_loss"], 5);
    for (int step = 0; step < 3; ++step) run_one_step("broken", backend);
    write_from(folder / "broken/metrics.jsonl", file_size(folder / "broken/metrics.jsonl"),
               "{\"cut short by a kill");
    EXPECT_EQ(run("broken", {}, backend), unbroken);
    for (const char* file :
         {"metrics.jsonl", "checkpoints/best/model.safetensors", "checkpoints/last/model.safetensors"})
      EXPECT_EQ(sha256(read_bytes(folder / "broken" / file)), sha256(read_bytes(folder / "unbroken" / file)))
          << file;
  }

  bool interrupt = false;
  TempFolder folder;
  Path data = folder.write("texts.jsonl", made_up_texts(40));
};

TEST_F(Tune, LearnsAndResumesExactly) { check_resume(cpu_backend()); }

TEST_F(Tune, CudaLearnsAndResumesExactly) {
  SKIP_WITHOUT_CUDA();
  check_resume(*cuda_backend());
}

TEST_F(Tune, AccumulationEqualsALargerBatch) {
  const Json whole = run("whole", {"model.dropout=0"});
  const Json parts = run("parts", {"model.dropout=0", "training.batch=2", "training.accumulation=4"});
  EXPECT_NEAR(parts["last"]["validation_loss"].get<double>(), whole["last"]["validation_loss"].get<double>(),
              1e-3);
}

TEST_F(Tune, KeepsTheBestModelAndTunesFromAFolder) {
  const Path unlike = folder.write("unlike.jsonl", R"({"text": "Zebras graze; 17 of them vanish."})");
  const Json first = run("first", {"data.validation=" + unlike.string()});
  EXPECT_LT(first["best"]["step"], first["last"]["step"]);
  const Path config =
      folder.write("again.toml",
                   fmt::format("experiment = 'tune'\nmodel.from = '{}'\ndata.train = '{}'\ndata.validation = "
                               "'{}'\ntraining.epochs = 1\n",
                               (folder / "first/checkpoints/best").string(), data.string(), unlike.string()));
  const auto experiment = make_experiment(Settings::load(config));
  experiment->prepare(cpu_backend(), {});
  RunFolder out(folder / "again", "", false);
  experiment->run(cpu_backend(), out);
  EXPECT_EQ(read_json(out.results_file())["first"]["validation_loss"], first["best"]["validation_loss"]);
}

TEST_F(Tune, BadInputIsNamed) {
  EXPECT_FAILS_WITH(run("a", {"training.epoch=1"}), "training.epoch");
  EXPECT_FAILS_WITH(run("a", {"model.heads=3"}), "must divide the width");
  EXPECT_FAILS_WITH(run("a", {"data.max_tokens=257"}), "256 positions");
  EXPECT_FAILS_WITH(run("a", {"data.max_tokens=4", "data.long_texts=refuse"}), "texts.jsonl, line ");
  EXPECT_FAILS_WITH(run("a", {"precision=bf16"}), "bf16 needs a GPU");
  run_one_step("changed");
  write_atomically(data, made_up_texts(41));
  EXPECT_FAILS_WITH(run("changed"), "have changed");
  for (const auto& [line, message] :
       std::map<std::string, std::string>{{"", "holds no text"},
                                          {"\n{\"text\": ", "line 2"},
                                          {"[1]", "line 1 needs either"},
                                          {R"({"text": 1})", "needs a string"},
                                          {R"({"prompt": "a"})", "completion"},
                                          {R"({"text": "a", "weight": -1})", "the weight is -1"},
                                          {R"({"text": "a"})", "none can be held out"},
                                          {"{\"text\": \"\"}\n{\"text\": \"\"}", "no training text"}}) {
    write_atomically(data, line);
    EXPECT_FAILS_WITH(run("a"), message);
  }
  EXPECT_FALSE(exists(folder / "a"));
}

TEST(TuneCorpus, PromptsAreNotLearntAndLongTextsLoseNothing) {
  const BpeTokenizer bytes = BpeTokenizer::learn({}, 257);
  const TuningText text{"here", "abcd", "efg", 2.0F};
  TuningSequences split;
  split.add(text, bytes, {3, LongTexts::kSplit, 256});
  EXPECT_THAT(split.weights, ElementsAre(ElementsAre(0, 0, 2), ElementsAre(0, 2, 2), ElementsAre(0, 2)));
  EXPECT_EQ(bytes.decode(split.tokens[1]), "efg");
  TuningSequences cut;
  cut.add(text, bytes, {5, LongTexts::kKeepEnd, -1});
  EXPECT_EQ(bytes.decode(cut.tokens.at(0)), "cdefg");
  EXPECT_EQ(cut.long_texts, 1);
}

TEST(TuneSchedule, WarmsUpAndDecays) {
  using Decay = Timetable::Decay;
  const auto rates = [](Decay decay) {
    std::vector<double> found;
    const Timetable timetable{.learning_rate = 8, .warmup_steps = 2, .decay = decay};
    for (int step = 0; step < 6; ++step) found.push_back(timetable.rate(step, 6));
    return found;
  };
  EXPECT_THAT(rates(Decay::kLinear), ElementsAre(4, 8, 8, 6, 4, 2));
  EXPECT_THAT(rates(Decay::kConstant), ElementsAre(4, 8, 8, 8, 8, 8));
  EXPECT_NEAR(rates(Decay::kCosine)[3], 6.8284, 1e-4);
}

TEST(LanguageModel, ACompactVocabularyKeepsItsTokensAndReadsAnyText) {
  const std::vector<std::string> texts(2, "booking a table <slot> somewhere northerly");
  LanguageModel model = LanguageModel::from_scratch(
      {.vocabulary = 400, .positions = 8, .width = 4, .layers = 1, .heads = 1, .inner = 4}, texts,
      std::vector<AddedToken>{{"<slot>"}}, 0);
  const LanguageModel before = model;
  std::vector<std::vector<int32_t>> sequences = {model.tokenizer.encode("booking<slot> table")};
  model.compact(sequences);
  EXPECT_LT(model.tokenizer.size(), before.tokenizer.size() - 10);
  const TempFolder folder;
  model.save(folder.path());
  const LanguageModel loaded = LanguageModel::load(folder.path());
  EXPECT_EQ(loaded.tokenizer.encode("booking<slot> table"), sequences[0]);
  EXPECT_EQ(sequences[0].size(), 3);
  EXPECT_EQ(loaded.tokenizer.decode(loaded.tokenizer.encode(texts[0])), texts[0]);
  EXPECT_EQ(loaded.tokenizer.bytes(loaded.weights.config.end_token), BpeTokenizer::kEndOfText);
  const auto first_weight = [](const LanguageModel& of) {
    return of.weights.floats(gpt2_parameters(of.weights.config)[0]).at(4 * of.tokenizer.id(" table"));
  };
  EXPECT_EQ(first_weight(loaded), first_weight(before));
}

}  // namespace
}  // namespace throng::testing

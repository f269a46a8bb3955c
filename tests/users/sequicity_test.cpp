#include <algorithm>
#include <cmath>
#include <numeric>

#include "bench/cases.hpp"
#include "dialogue/sentence_book.hpp"
#include "nn/gru_ops.hpp"
#include "nn/sequicity/network.hpp"
#include "support/tasks.hpp"
#include "users/kinds.hpp"
#include "users/sequicity/user.hpp"

namespace throng::sequicity {
namespace {

using testing::cpu_backend;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::array kHeads = {Head::kAct, Head::kSentence};

template <class List = LongList>
List list_of(std::initializer_list<int> words) {
  List list;
  for (const int word : words) list.push(word);
  return list;
}

template <class List>
List random_list(RandomKey key, int count, int words) {
  List list;
  for (int i = 0; i < count; ++i) list.push(key.at(i).below(words));
  return list;
}

/// The first has the longest lists, and the second the shortest.
std::vector<Prompt> random_prompts(int count, int words) {
  std::vector<Prompt> prompts;
  for (int i = 0; i < count; ++i) {
    const RandomKey key = RandomKey::from_seed(i);
    const auto length = [&](int least, int most) {
      return i == 0 ? most : (i == 1 ? least : least + key.at(most + least).below(most / 3));
    };
    prompts.push_back({key, random_list<ShortList>(key.at(0), length(0, kLongestSpan), words),
                       random_list<LongList>(key.at(1), length(1, kLongestSentence), words),
                       random_list<ShortList>(key.at(2), length(1, kLongestSpan), words)});
  }
  return prompts;
}

/// Large enough for answers to vary, with ends that come now and then.
TensorFile random_weights(const NetworkShape& shape) {
  Parameters parameters(cpu_backend(), DType::kF32, parameter_specs(shape));
  parameters.initialize(RandomKey::from_seed(5));
  TensorFile file = parameters.weights();
  for (const ParameterSpec& spec : parameters.specs()) {
    std::vector<float> values = file.floats(spec.name, spec.shape);
    if (spec.name == "span.output.bias") values[kSpanEnd] = 1;
    if (spec.name == "sentence.output.bias") values[kSentenceEnd] = 1;
    for (float& value : values) value = from_bf16(to_bf16(2 * value));
    file.put_floats(spec.name, spec.shape, values);
  }
  return file;
}

std::vector<Answer> answers_to(std::span<const Prompt> prompts, const Frozen& network, float noise,
                               Backend& backend = cpu_backend()) {
  const Buffer<Prompt> given(backend, prompts);
  const Buffer<Answer> answers(backend, prompts.size());
  const auto engine = backend.gru().steps().sequicity().load(network);
  engine->run({given.data(), answers.data(), static_cast<int>(prompts.size()), noise, true});
  return answers.download();
}

Example example_of(const Prompt& prompt, const Answer& answer) {
  Example example{{}, prompt.input, prompt.goal, {}, answer.sentence, answer.act};
  for (const int16_t word : prompt.before) example.before.push(word);
  for (const int16_t word : answer.span) example.span.push(word);
  return example;
}

/// The span is the input's second word and the first of the span before. The head passes on the goal's first
/// word and the span's.
std::vector<Example> copying_examples(int count, int first_word, int words, uint64_t seed) {
  std::vector<Example> examples;
  for (int i = 0; i < count; ++i) {
    const auto word = [&](int n) { return first_word + RandomKey::from_seed(seed).at(i).at(n).below(words); };
    examples.push_back({list_of({word(0), kSpanEnd}), list_of({word(1), word(2), kSentenceEnd}),
                        list_of<ShortList>({word(3), kSentenceEnd}), list_of({word(2), word(0), kSpanEnd}),
                        list_of({word(3), word(2), kSentenceEnd}), word(3) % 2});
  }
  return examples;
}

TEST(Sequicity, TheDefaultNetworksHaveThePublishedSizes) {
  EXPECT_EQ(Network(cpu_backend(), {Head::kAct}).parameters().count(), 278207);
  // The original also has a layer that it never uses, and an input that is constant.
  EXPECT_EQ(Network(cpu_backend(), {Head::kSentence}).parameters().count(), 486100 - 51 * 50 - 150);
}

TEST(Sequicity, InferenceGivesItsChoicesTheTapesProbabilities) {
  for (const Head head : kHeads) {
    for (const NetworkShape& shape : {NetworkShape{head, 70, 5, 11, 3}, {head, 9, 3, kMostUnits, 7}}) {
      const TensorFile weights = random_weights(shape);
      const std::vector<Prompt> prompts = random_prompts(14, shape.words);
      const std::vector<Answer> answers = answers_to(prompts, Frozen(shape, weights), 0);
      Network network(cpu_backend(), shape);
      network.parameters().load(weights);
      for (size_t i = 0; i < prompts.size(); ++i) {
        network.set_batch(std::array{example_of(prompts[i], answers[i])});
        double loss = 0;
        Tape(cpu_backend(), DType::kF32).run(Mode::kEvaluate, [&](Tape& tape) {
          for (const Var& losses : network.add_loss(tape, nullptr)) {
            for (const float value : download_floats(cpu_backend(), losses.value())) loss += value;
          }
        });
        // Both are fp32, and rounding builds up over as many as 66 steps.
        EXPECT_NEAR(answers[i].loss, loss, 2e-4 * loss) << head_name(head) << " head, turn " << i;
      }
    }
  }
}

void expect_no_neighbour_matters(Backend& backend, int count) {
  for (const Head head : kHeads) {
    const NetworkShape shape{head, 30, 4, 10, 5};
    const Frozen network(shape, random_weights(shape));
    std::vector<Prompt> prompts = random_prompts(count, shape.words);
    const std::vector<Answer> answers = answers_to(prompts, network, 1, backend);
    prompts.erase(prompts.begin(), prompts.begin() + count / 2);
    std::ranges::reverse(prompts);
    const std::vector<Answer> others = answers_to(prompts, network, 1, backend);
    for (size_t i = 0; i < others.size(); ++i) {
      EXPECT_TRUE(others[i].chose_as(answers[count - 1 - i]));
      EXPECT_EQ(others[i].loss, answers[count - 1 - i].loss);
    }
    prompts.resize(1);
    EXPECT_EQ(answers_to(prompts, network, 1, backend)[0].loss, answers.back().loss);
    prompts[0].noise = RandomKey::from_seed(count);
    EXPECT_NE(answers_to(prompts, network, 1, backend)[0].loss, answers.back().loss);
  }
}

TEST(Sequicity, AnAnswerDependsOnItsNoiseAndOnNoOtherTurn) { expect_no_neighbour_matters(cpu_backend(), 60); }

TEST(Sequicity, CudaAnswersDependOnNoOtherTurn) {
  SKIP_WITHOUT_CUDA();
  expect_no_neighbour_matters(*testing::cuda_backend(), 10);
}

TEST(Sequicity, CudaAnswersAsTheCpuDoes) {
  SKIP_WITHOUT_CUDA();
  // On a small device, the last count fills whole tiles and gives a block a second one.
  for (const auto& [shape, count] : {std::pair{NetworkShape{Head::kSentence, 130, 5, 50, 7}, 6},
                                     {{Head::kAct, 9, 3, kMostUnits, 7}, 3},
                                     {{Head::kAct, 20, 5, 11, 3}, 67}}) {
    const Frozen network(shape, random_weights(shape));
    const std::vector<Prompt> prompts = random_prompts(count, shape.words);
    const std::vector<Answer> expected = answers_to(prompts, network, 1);
    const std::vector<Answer> found = answers_to(prompts, network, 1, *testing::cuda_backend());
    int others = 0;
    for (int i = 0; i < count; ++i) {
      // A GPU's products keep 16 bits of their inputs, so a near-tie may fall the other way.
      if (!found[i].chose_as(expected[i]))
        ++others;
      else
        EXPECT_NEAR(found[i].loss, expected[i].loss, 1e-3 * expected[i].loss) << "turn " << i;
    }
    EXPECT_LE(others, count / 200) << "with " << shape.hidden << " units";
  }
}

/// The loss of a few turns and its gradient, with the weights moved by `distance` along fixed signs.
struct Probe {
  Probe(Backend& backend, Head head, const std::string& moved = "", float distance = 0) {
    const NetworkShape shape{head, 9, 3, 5, 2};
    Network network(backend, shape);
    const TensorFile weights = random_weights(shape);
    network.parameters().load(weights);
    if (!moved.empty()) {
      std::vector<float> values = weights.floats(moved, weights.at(moved).shape);
      for (size_t i = 0; i < values.size(); ++i) values[i] += distance * sign(i);
      network.parameters().set(moved, values);
    }
    std::vector<Example> batch = copying_examples(3, kReservedWords, 6, 0);
    batch[0].before = {};
    batch[1].act = -1;
    network.set_batch(batch);
    const Buffer<float> total(backend, 1);
    Tape(backend, DType::kF32).run(Mode::kTrain, [&](Tape& tape) { network.add_loss(tape, total.data()); });
    loss = total.download()[0];
    const TensorFile file = network.parameters().gradients();
    for (const auto& [name, tensor] : file.tensors) gradients[name] = file.floats(name, tensor.shape);
  }

  static float sign(size_t i) { return RandomKey::from_seed(i).below(2) == 0 ? 1.0F : -1.0F; }

  double loss;
  std::map<std::string, std::vector<float>> gradients;
};

TEST(Sequicity, EveryGradientMatchesItsFiniteDifference) {
  constexpr float kStep = 1.0F / 128;
  for (const Head head : kHeads) {
    for (const auto& [name, gradient] : Probe(cpu_backend(), head).gradients) {
      double slope = 0;
      for (size_t i = 0; i < gradient.size(); ++i) slope += gradient[i] * Probe::sign(i);
      const double length =
          std::sqrt(std::inner_product(gradient.begin(), gradient.end(), gradient.begin(), 0.0));
      const double rise =
          Probe(cpu_backend(), head, name, kStep).loss - Probe(cpu_backend(), head, name, -kStep).loss;
      EXPECT_GT(length, 0) << name;
      // The floor is the rounding of an fp32 loss, over the step.
      EXPECT_NEAR(rise / (2 * kStep), slope, 0.01 * length + 1e-4) << name;
    }
  }
}

TEST(Sequicity, CudaGradientsAreTheCpus) {
  SKIP_WITHOUT_CUDA();
  for (const Head head : kHeads) {
    const Probe expected(cpu_backend(), head);
    for (const auto& [name, gradient] : Probe(*testing::cuda_backend(), head).gradients)
      EXPECT_LT(bench::relative_error(gradient, expected.gradients.at(name)), 1e-4) << name;
  }
}

TEST(Sequicity, LearnsToCopyFromEverySource) {
  // With so many words and so few units, only copying can get the words right.
  const NetworkShape shape{Head::kSentence, 203, 8, 12, 2};
  const auto unseen = copying_examples(100, kReservedWords, 200, 1);
  const Trained trained = train(cpu_backend(), shape, {.epochs = 6, .batch = 16, .learning_rate = 0.01F},
                                copying_examples(800, kReservedWords, 200, 0), unseen);
  std::vector<Prompt> prompts;
  for (const Example& example : unseen)
    prompts.push_back(
        {{}, list_of<ShortList>({example.before.words[0], kSpanEnd}), example.input, example.goal});
  const std::vector<Answer> answers = answers_to(prompts, Frozen(shape, trained.weights), 0);
  int right = 0;
  for (size_t i = 0; i < unseen.size(); ++i)
    right += std::ranges::equal(answers[i].span, unseen[i].span) && answers[i].sentence == unseen[i].sentence
                 ? 1
                 : 0;
  EXPECT_GE(right, 90);
}

TEST(Sequicity, TheRateHalvesUntilPatienceEndsAndTheBestEpochIsKept) {
  // Validation wants the other act, so it soon gets worse.
  const NetworkShape shape{Head::kAct, 5, 4, 6, 2};
  const auto examples = copying_examples(64, kReservedWords, 2, 0);
  auto contrary = examples;
  for (Example& example : contrary) example.act = 1 - example.act;
  Training training{.patience = 3, .batch = 8, .learning_rate = 0.02F};
  std::vector<EpochResult> epochs;
  const Trained trained = train(cpu_backend(), shape, training, examples, contrary,
                                [&](const EpochResult& result) { epochs.push_back(result); });
  ASSERT_EQ(std::ssize(epochs), trained.best.epoch + 3);
  EXPECT_EQ(std::ranges::min(epochs, {}, &EpochResult::validation_loss).epoch, trained.best.epoch);
  EXPECT_EQ(epochs.back().learning_rate, trained.best.learning_rate / 4);
  EXPECT_LT(epochs.back().training_loss, epochs.front().training_loss / 2);
  training.epochs = trained.best.epoch;
  EXPECT_EQ(train(cpu_backend(), shape, training, examples, contrary).weights.at("act.output.weight").bytes,
            trained.weights.at("act.output.weight").bytes);
}

TEST(Sequicity, BadShapesAndExamplesAreRefused) {
  EXPECT_FAILS_WITH(Network(cpu_backend(), {.hidden = 65}), "1 to 64 units");
  Network network(cpu_backend(), {Head::kAct, 5, 2, 2, 2});
  EXPECT_FAILS_WITH(network.set_batch(std::array{Example{}}), "needs an input");
  EXPECT_FAILS_WITH(network.set_batch(copying_examples(1, 5, 1, 0)), "the word 5, of 5");
  EXPECT_FAILS_WITH(train(cpu_backend(), {}, {}, copying_examples(1, 5, 1, 0), {}), "has 1 and 0");
}

const Slot& first_slot() { return *testing::sample_task().schema.value_slots(1).at(0); }

/// The user's third turn depends on what the system said before its second, which only the span recalls.
UserCorpus recalling_corpus() {
  const Task& task = testing::sample_task();
  const auto turn = [&](SystemAct heard, const Words& informed, UserAct act, const std::string& sentence) {
    return CorpusTurn{heard == SystemAct::kStart ? kGreeting : task.system_text({heard}),
                      {informed, {}, {}, {}, {}},
                      {{act}},
                      sentence,
                      sentence};
  };
  UserCorpus corpus;
  for (int i = 0; i < 110; ++i) {
    const bool refused = i % 2 == 0;
    const Words informed = {refused ? "nothing" : "booked"};
    corpus.push_back(
        {{.first = 1},
         {turn(SystemAct::kStart, {}, UserAct::kInformType, "i want " + first_slot().placeholder + "."),
          turn(refused ? SystemAct::kNoMatch : SystemAct::kBookingSuccess, informed, UserAct::kAnythingElse,
               "and?"),
          turn(SystemAct::kNoOther, informed, refused ? UserAct::kInformTypeChange : UserAct::kGoodbye,
               refused ? "a pity" : "thanks")}});
  }
  return corpus;
}

void expect_lanes_recall(Backend& backend) {
  Task task = testing::sample_task();
  task.tables.wordings[0].mind = Mind::kSentences;  // Gives the book room.
  for (const Head head : kHeads) {
    const Recipe recipe{{head, 80, 16, 24},
                        {.epochs = 40, .patience = 40, .batch = 16, .learning_rate = 0.01F}};
    SentenceBook book(backend, task);
    const auto user = make_user(backend, task, book,
                                user_network(cpu_backend(), task.schema, recalling_corpus(), recipe), true);
    user->reserve(8);
    const auto ask = [&](UserAct last, const std::vector<std::pair<int, SystemAct>>& lanes) {
      std::vector<UserRequest> requests;
      for (const auto& [lane, act] : lanes)
        requests.push_back({RandomKey::from_seed(lane), lane, {.first = 1}, {act}, {.act = last}});
      const Buffer<UserReply> replies(backend, requests.size());
      user->answer(Buffer<UserRequest>(backend, requests).data(), static_cast<int>(requests.size()),
                   replies.data());
      Words said;
      for (const UserReply& reply : replies.download())
        said.emplace_back(head == Head::kAct ? kUserActNames[index_of(reply.act)]
                                             : book.text(reply.sentence));
      return said;
    };
    const bool acts = head == Head::kAct;
    const std::string opening = acts ? "inform_type" : "i want " + first_slot().placeholder + " .";
    EXPECT_THAT(ask({}, {{7, SystemAct::kStart}, {2, SystemAct::kStart}}), ElementsAre(opening, opening));
    ask(UserAct::kInformType, {{7, SystemAct::kNoMatch}, {2, SystemAct::kBookingSuccess}});
    EXPECT_THAT(ask(UserAct::kAnythingElse, {{2, SystemAct::kNoOther}, {7, SystemAct::kNoOther}}),
                ElementsAre(acts ? "goodbye" : "thanks", acts ? "inform_type_change" : "a pity"));
    EXPECT_THAT(ask(UserAct::kGoodbye, {{2, SystemAct::kStart}}), ElementsAre(opening));
    EXPECT_EQ(book.written().size(), acts ? 0 : 4);
  }
}

TEST(SequicityUser, EachLaneRecallsItsOwnDialogue) { expect_lanes_recall(cpu_backend()); }

TEST(SequicityUser, CudaLanesRecallLikewise) {
  SKIP_WITHOUT_CUDA();
  expect_lanes_recall(*testing::cuda_backend());
}

TEST(SequicityUser, ExamplesHoldTheEndOfTheInputAndTheFieldsInOrder) {
  const Schema& schema = testing::sample_task().schema;
  const std::string& placeholder = first_slot().placeholder;
  const UserCorpus corpus = {{{.first = 1, .second = 1},
                              {{"Hi!", {}, {}, "a " + placeholder + " -ly one", ""},
                               {join(Words(45, "so")) + " it's 18:30",
                                {{"a", "so a"}, {}, {}, {"18:30"}, {"one"}},
                                {},
                                "<start>",
                                ""}}}};
  const Lexis lexis(schema, corpus, Head::kSentence, kMostWords);
  const auto spelt = [&](std::span<const int16_t> list) {
    Words words;
    for (const int16_t word : list) words.push_back(lexis.words()[word]);
    return join(words);
  };
  const std::vector<Example> examples = lexis.examples(corpus);
  EXPECT_EQ(spelt(examples[0].goal), placeholder + " " + placeholder + " </goal>");
  EXPECT_EQ(lexis.text(examples[0].sentence), "a " + placeholder + " -ly one");
  EXPECT_EQ(examples[0].before.count, 0);
  EXPECT_EQ(examples[1].before, examples[0].span);
  EXPECT_EQ(spelt(examples[1].input), "</user> " + join(Words(45, "so")) + " it 's 18:30 </system>");
  EXPECT_EQ(spelt(examples[1].span),
            "a so a </informed> </booking> </offered> 18:30 </recommended> one </span>");
  EXPECT_EQ(spelt(examples[1].sentence), "start </user>");
  const Lexis small(schema, corpus, Head::kSentence, lexis.words().find("so") + 1);
  EXPECT_EQ(small.text(small.system_sentence("so rare")), "so <unk>");
}

TEST(SequicityUser, TheActHeadReadsTheActThatWasSaidUnlessItCopiesTheSlip) {
  const std::vector system(kSystemActs, list_of({kInputEnd}));
  const UserRequest request{
      .goal = {}, .system = {SystemAct::kNoMatch}, .previous = {.act = UserAct::kAnythingElse}};
  LaneMemory memory;
  Prompt prompt;
  Script script{.task = {},
                .slots = {},
                .system_sentences = system.data(),
                .lanes = &memory,
                .requests = &request,
                .prompts = &prompt};
  for (const UserAct heard : {UserAct::kAnythingElse, UserAct::kAskInfo}) {
    script.ask(0);
    EXPECT_EQ(prompt.input, list_of({kFirstAct + index_of(heard), kSentenceEnd, kInputEnd}));
    script.hears_own_act = false;
  }
}

TEST(SequicityUser, BadSettingsAreRefusedBeforeAnyTraining) {
  const auto settings = [](const char* text) { return Settings::parse(text, "test.toml"); };
  EXPECT_FAILS_WITH(make_sequicity_kind(settings("hidden = 65")), "hidden");
  EXPECT_FAILS_WITH(make_sequicity_kind(settings("dialogues = 10")), "at least 11");
  const auto train_user = [&](const char* text) {
    return make_sequicity_kind(settings(""))->train(cpu_backend(), testing::sample_task(), settings(text));
  };
  EXPECT_FAILS_WITH(train_user("head = 'both'"), "sentence");
  EXPECT_FAILS_WITH(train_user("head = 'sentence'\nhears_own_act = false"), "hears_own_act");
  EXPECT_FAILS_WITH(train_user("head = 'act'"), "labelled restaurant dialogues");
}

TEST(SequicityUser, TwoOfTheRestaurantUsersShareANetwork) {
  SKIP_WITHOUT_RESTAURANT();
  Task task = Task::load("restaurant", testing::data_path());
  UserKinds(Settings::parse("sequicity = {dialogues = 44, epochs = 1, hidden = 8, words = 100}", "test.toml"))
      .add(cpu_backend(), task, {"rnn_t", "rnn_r", "rnn"});
  const auto description = [&](const char* user) { return task.user_descriptions[task.user_index(user)]; };
  EXPECT_THAT(description("rnn_t"), HasSubstr("act head"));
  EXPECT_EQ(description("rnn_r"), description("rnn_t"));
  EXPECT_THAT(description("rnn"), HasSubstr("sentence head"));
  EXPECT_THAT(description("rnn"), HasSubstr("trained on 36 dialogues"));
}

}  // namespace
}  // namespace throng::sequicity

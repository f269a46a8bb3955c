// The cases of nn/layers.hpp and of the optimiser.
#include "bench/cases.hpp"
#include "nn/layers.hpp"

namespace throng::bench {
namespace {

/// The cost of an operation that moves `count` tensors of rows by cols.
auto moves(double count) {
  return [count](const Sizes& sizes, double bytes) {
    return Cost{0, count * bytes * static_cast<double>(sizes["rows"] * sizes["cols"])};
  };
}

OpCase linear_case(const std::string& name, WeightLayout layout) {
  const auto prepare = [layout](Trial& trial, const Sizes& sizes) -> Trial::Forward {
    const int64_t in = sizes["inputs"];
    const int64_t out = sizes["outputs"];
    const bool transposed = layout == WeightLayout::kOutputsByInputs;
    const Var x = trial.input("x", sizes["rows"], in);
    const Var weight = trial.parameter("the weight", transposed ? out : in, transposed ? in : out);
    const Var bias = trial.parameter("the bias", 1, out);
    return [=](Tape& tape) { return linear(tape, x, weight, bias, layout); };
  };
  return {name,
          "matrix product and bias",
          "rows=8192,inputs=768,outputs=3072",
          "rows=1024",
          {"rows=0,inputs=8,outputs=8", "rows=1,inputs=1,outputs=1", "rows=37,inputs=50,outputs=209",
           "rows=515,inputs=16,outputs=392"},
          prepare,
          [](const Sizes& sizes, double) {
            return Cost{6.0 * static_cast<double>(sizes["rows"] * sizes["inputs"] * sizes["outputs"]), 0};
          }};
}

OpCase unary_case(const std::string& name, const std::string& summary, double tensors_moved,
                  const std::function<Var(Tape&, const Var&)>& layer) {
  const auto prepare = [layer](Trial& trial, const Sizes& sizes) -> Trial::Forward {
    const Var x = trial.input("x", sizes["rows"], sizes["cols"], 3.0F);
    return [=](Tape& tape) { return layer(tape, x); };
  };
  return {name,
          summary,
          "rows=8192,cols=3072",
          "rows=1024",
          {"rows=0,cols=8", "rows=1,cols=1", "rows=7,cols=37", "rows=33,cols=72"},
          prepare,
          moves(tensors_moved)};
}

OpCase activation_case(const std::string& name, Activation kind) {
  return unary_case(name, "activation", 5,
                    [kind](Tape& tape, const Var& x) { return activation(tape, kind, x); });
}

/// x plus its own two halves swapped.
Var add_swapped(Tape& tape, const Var& x) {
  const int64_t half = x.cols() / 2;
  return add(tape, x,
             concatenate_columns(
                 tape, {slice_columns(tape, x, half, x.cols() - half), slice_columns(tape, x, 0, half)}));
}

OpCase embedding_case() {
  const auto prepare = [](Trial& trial, const Sizes& sizes) -> Trial::Forward {
    const Var table = trial.master("the table", sizes["vocabulary"], sizes["cols"]);
    const int32_t* ids = trial.ids(sizes["rows"], -1, static_cast<int>(sizes["vocabulary"]));
    return [=, rows = sizes["rows"]](Tape& tape) { return embedding(tape, table, ids, rows); };
  };
  return {"embedding",
          "rows of a table, with a deterministic gradient",
          "rows=8192,cols=768,vocabulary=3000",
          "",
          {"rows=0,cols=8,vocabulary=3", "rows=1,cols=1,vocabulary=1", "rows=67,cols=264,vocabulary=40",
           "rows=2100,cols=3,vocabulary=5"},
          prepare,
          moves(4)};
}

OpCase cross_entropy_case() {
  const auto prepare = [](Trial& trial, const Sizes& sizes) -> Trial::Forward {
    const Var logits = trial.input("the logits", sizes["rows"], sizes["cols"], 4.0F);
    const Targets targets{trial.ids(sizes["rows"], -1, static_cast<int>(sizes["cols"])),
                          trial.loss_weights(sizes["rows"]), trial.upload(std::vector{100.0F})};
    trial.watch("the total", Tensor::of(targets.total, 1, 1));
    return [=](Tape& tape) { return cross_entropy(tape, logits, targets); };
  };
  return {"cross_entropy",
          "softmax loss fused with its gradient",
          "rows=2048,cols=50304",
          "rows=128",
          {"rows=0,cols=8", "rows=2,cols=1", "rows=40,cols=7", "rows=3,cols=2055"},
          prepare,
          moves(2)};
}

OpCase adam_case() {
  const auto prepare = [](Trial& trial, const Sizes& sizes) -> Trial::Forward {
    const int64_t size = round_up<int64_t>(sizes["size"], 16);
    const auto zeros = [&] { return trial.upload(std::vector<float>(size)); };
    const Tensor weights = trial.random(1, size, DType::kF32);
    const Tensor rounded = trial.random(1, size, trial.dtype());
    const Tensor gradients = trial.random(1, size, DType::kF32);
    const bool mixed = trial.dtype() == DType::kBf16;
    const AdamStep step{
        size,
        size / 2,
        weights.row(0),
        mixed ? rounded.row<uint16_t>(0) : nullptr,
        gradients.row(0),
        zeros(),
        zeros(),
        trial.upload(std::vector{AdamState{0.1F}}),
        {.weight_decay = 0.1F, .decoupled = sizes["decoupled"] != 0, .max_gradient_norm = 1.0F}};
    trial.watch("the weights", weights);
    trial.watch("the weights to compute with", mixed ? rounded : weights);
    trial.watch("the means", Tensor::of(step.means, 1, size));
    trial.watch("the gradients", gradients);
    return [=](Tape& tape) {
      tape.submit([&](NnOps& ops) { ops.adam_step(step); });
      return Var();
    };
  };
  return {"adam",
          "clipping and an optimiser step",
          "size=82000000,decoupled=1",
          "size=8000000",
          {"size=0", "size=16", "size=9000", "size=9000,decoupled=0"},
          prepare,
          [](const Sizes& sizes, double bytes) {
            return Cost{0, static_cast<double>(sizes["size"]) * (bytes == 2 ? 38 : 36)};
          }};
}

}  // namespace

void add_layer_cases(std::vector<OpCase>& cases) {
  cases.push_back(linear_case("linear", WeightLayout::kOutputsByInputs));
  cases.push_back(linear_case("linear_untransposed", WeightLayout::kInputsByOutputs));
  cases.push_back(activation_case("relu", Activation::kRelu));
  cases.push_back(activation_case("tanh", Activation::kTanh));
  cases.push_back(activation_case("gelu", Activation::kGelu));
  cases.push_back(unary_case("dropout", "dropout of a tenth", 4,
                             [](Tape& tape, const Var& x) { return dropout(tape, x, 0.1F); }));
  cases.push_back(unary_case("add_swapped", "slices, a concatenation and a sum", 4, add_swapped));
  cases.push_back(embedding_case());
  cases.push_back(cross_entropy_case());
  cases.push_back(adam_case());
}

}  // namespace throng::bench

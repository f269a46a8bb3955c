#include "multidomain/network.hpp"

#include <algorithm>

#include "core/polling.hpp"
#include "multidomain/test_lanes.hpp"
#include "nn/layers.hpp"

namespace throng::multidomain {
namespace {

constexpr const char* kKind = "multidomain-policy";
constexpr int kFormat = 1;

/// A weight or a bias as files hold it. In memory both extents are padded with zeros, which stay zero: a
/// hidden unit with no weights has no slope.
struct Part {
  std::string name;
  Shape shape;
  int inputs;

  [[nodiscard]] Shape padded() const {
    Shape result = shape;
    for (int64_t& extent : result) extent = round_up<int64_t>(extent, 8);
    return result;
  }
};

std::vector<Part> parts_of(const NetworkShape& shape) {
  std::vector<Part> parts;
  const auto add = [&](const char* network, int hidden, int outputs) {
    const int widths[] = {kFeatures, hidden, hidden, outputs};
    for (int layer = 0; layer < 3; ++layer) {
      const std::string stem = fmt::format("{}.{}.", network, layer);
      parts.push_back({stem + "weight", {widths[layer + 1], widths[layer]}, widths[layer]});
      parts.push_back({stem + "bias", {widths[layer + 1]}, widths[layer]});
    }
  };
  add("policy", shape.hidden, kActions);
  add("value", shape.value_hidden, 1);
  return parts;
}

int64_t rows_of(const Shape& shape) { return shape.size() == 2 ? shape[0] : 1; }

/// Cuts a matrix or a vector, or pads it with zeros.
std::vector<float> resized(const std::vector<float>& values, const Shape& from, const Shape& to) {
  std::vector<float> result(rows_of(to) * to.back());
  for (int64_t row = 0; row < std::min(rows_of(from), rows_of(to)); ++row)
    std::copy_n(&values[row * from.back()], std::min(from.back(), to.back()), &result[row * to.back()]);
  return result;
}

int width_of(const TensorFile& file, const std::string& bias) {
  const Shape& shape = file.at(bias).shape;
  require(shape.size() == 1 && shape[0] >= 1 && shape[0] <= NetworkShape::kWidest,
          "{} in {} must be a vector of 1 to {} numbers", bias, file.origin(), NetworkShape::kWidest);
  return static_cast<int>(shape[0]);
}

}  // namespace

Network::Network(Backend& backend, const NetworkShape& shape)
    : shape_(shape), dtype_(choose_dtype("auto", backend.device())) {
  std::vector<ParameterSpec> specs;
  for (const Part& part : parts_of(shape)) specs.push_back({part.name, part.padded()});
  parameters_ = std::make_unique<Parameters>(backend, dtype_, std::move(specs));
}

Network Network::load(Backend& backend, const Path& path) {
  const TensorFile file = TensorFile::load(path, kKind, kFormat);
  const bool convlab = file.metadata.contains("encoding") && file.metadata_at("encoding") == "convlab2";
  Network network(backend, {width_of(file, "policy.0.bias"), width_of(file, "value.0.bias"),
                            convlab ? Encoding::kConvlab : Encoding::kCorrected});
  for (const Part& part : parts_of(network.shape_))
    network.parameters_->set(part.name,
                             resized(file.floats(part.name, part.shape), part.shape, part.padded()));
  return network;
}

void Network::save(const Path& path) const {
  const TensorFile weights = parameters_->weights();
  TensorFile file;
  for (const Part& part : parts_of(shape_))
    file.put_floats(part.name, part.shape,
                    resized(weights.floats(part.name, part.padded()), part.padded(), part.shape));
  file.metadata["encoding"] = shape_.encoding == Encoding::kConvlab ? "convlab2" : "corrected";
  file.save(path, kKind, kFormat);
}

void Network::initialize(RandomKey key) {
  int index = 0;
  for (const Part& part : parts_of(shape_)) {
    const RandomKey own = key.at(index++);
    std::vector<float> values(rows_of(part.shape) * part.shape.back());
    for (size_t at = 0; at < values.size(); ++at) {
      values[at] = (2 * own.at(at).uniform() - 1) / std::sqrt(static_cast<float>(part.inputs)) +
                   (part.name == "policy.2.bias" ? kPriorLogit : 0);
    }
    parameters_->set(part.name, resized(values, part.shape, part.padded()));
  }
}

Var Network::forward(Tape& tape, const std::string& name, const Tensor& inputs) const {
  Var x(inputs);
  for (int layer = 0; layer < 3; ++layer) {
    const std::string stem = fmt::format("{}.{}.", name, layer);
    if (layer > 0) x = activation(tape, Activation::kRelu, x);
    x = linear(tape, x, (*parameters_)[stem + "weight"], (*parameters_)[stem + "bias"]);
  }
  return x;
}

Verdicts play(const Simulator& simulator, const Network& network, const Trial& trial, ActionLog* log) {
  Backend& backend = simulator.backend();
  Ops& ops = simulator.ops();
  const auto users = static_cast<int>(trial.users.size());
  const Cast cast = cast_of(trial.users);
  const int wave = std::clamp(most_test_lanes(backend.device()) / users, 1, trial.dialogues);
  const int count = wave * users;
  const Buffer<Cast> device_cast(backend, std::span<const Cast>(&cast, 1));
  const Buffer<Lane> states(backend, count);
  const Buffer<Turn> turns(backend, count);
  Buffer<Verdict> results(backend, count);
  const Lanes lanes{simulator.tables(),
                    device_cast.data(),
                    trial.goals,
                    network.shape().encoding,
                    states.data(),
                    count,
                    wave};
  Tape tape(backend, network.dtype());
  const Graph exchange = tape.record(Mode::kEvaluate, [&](Tape& step) {
    const Var inputs = step.make(count, kPaddedFeatures);
    step.submit([&](NnOps&) { ops.observe(states.data(), inputs.value()); });
    const Var logits = network.logits(step, inputs.value());
    step.submit([&](NnOps&) {
      ops.choose({logits.value(), states.data(), turns.data(), true});
      ops.exchange({.lanes = lanes, .turns = turns.data(), .verdicts = results.data()});
    });
  });

  Verdicts verdicts(users);
  if (log != nullptr) log->assign(users, std::vector<std::vector<Actions>>(trial.dialogues));
  for (int first = 0; first < trial.dialogues; first += wave) {
    const int wanted = std::min(wave, trial.dialogues - first);
    Polling::poll();
    results.zero();
    ops.start(lanes, trial.series, first);
    std::vector<Verdict> ended;
    const auto is_over = [](const Verdict& verdict) { return verdict.exchanges > 0; };
    for (int turn = 1; turn < kMaxExchanges && (ended.empty() || !std::ranges::all_of(ended, is_over));
         ++turn) {
      exchange();
      if (backend.device() == Device::kCpu || turn + 1 == kMaxExchanges) ended = results.download();
      if (log == nullptr) continue;
      const std::vector<Turn> taken = turns.download();
      for (int lane = 0; lane < count; ++lane) {
        if (lane % wave < wanted) (*log)[lane / wave][first + lane % wave].push_back(taken[lane].actions);
      }
    }
    for (int user = 0; user < users; ++user)
      std::copy_n(&ended[user * wave], wanted, std::back_inserter(verdicts[user]));
  }
  return verdicts;
}

}  // namespace throng::multidomain

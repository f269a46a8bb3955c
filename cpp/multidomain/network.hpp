// The policy and the value estimate: two MLPs with two hidden layers and ReLU, as in ConvLab-2.
#pragma once

#include "multidomain/simulator.hpp"
#include "nn/parameters.hpp"

namespace throng::multidomain {

struct NetworkShape {
  static constexpr int kWidest = 2048;

  int hidden = 100;
  int value_hidden = 50;
  Encoding encoding = Encoding::kCorrected;
};

class Network {
 public:
  /// Weights start at zero.
  Network(Backend& backend, const NetworkShape& shape);

  /// Opens a file that `save` wrote.
  static Network load(Backend& backend, const Path& path);
  void save(const Path& path) const;

  /// PyTorch's initial weights, but for the policy's output bias, which makes each action unlikely.
  void initialize(RandomKey key);

  [[nodiscard]] Var logits(Tape& tape, const Tensor& inputs) const { return forward(tape, "policy", inputs); }
  /// In the first column.
  [[nodiscard]] Var values(Tape& tape, const Tensor& inputs) const { return forward(tape, "value", inputs); }

  [[nodiscard]] const NetworkShape& shape() const { return shape_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  Parameters& parameters() { return *parameters_; }

 private:
  [[nodiscard]] Var forward(Tape& tape, const std::string& name, const Tensor& inputs) const;

  NetworkShape shape_;
  DType dtype_;
  std::unique_ptr<Parameters> parameters_;
};

/// What the policy did in each turn of each dialogue, by user.
using ActionLog = std::vector<std::vector<std::vector<Actions>>>;

/// Plays a trial with the actions that the policy finds likelier than not.
Verdicts play(const Simulator& simulator, const Network& network, const Trial& trial,
              ActionLog* log = nullptr);

}  // namespace throng::multidomain

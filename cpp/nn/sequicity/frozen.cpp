#include "nn/sequicity/frozen.hpp"

#include <numeric>

#include "nn/sequicity/network.hpp"

namespace throng::sequicity {
namespace {

/// Some outputs of a layer, in groups that each get whole panels.
struct Outputs {
  int first;
  int groups;
  int group_size;

  [[nodiscard]] int panels() const { return groups * ceil_div(group_size, kPanel); }
  /// Calls `body(output, where it goes)`.
  template <class Body>
  void for_each(const Body& body) const {
    for (int i = 0; i < groups * group_size; ++i)
      body(first + i, i / group_size * round_up(group_size, kPanel) + i % group_size);
  }
};

class Freezer {
 public:
  Freezer(Frozen& frozen, const TensorFile& file)
      : frozen_(frozen), shape_(frozen.layout.shape), hidden_(shape_.hidden) {
    for (const ParameterSpec& spec : parameter_specs(shape_))
      tensors_[spec.name] = {file.floats(spec.name, spec.shape), static_cast<int>(spec.shape.back())};
  }

  void run() {
    Layout& layout = frozen_.layout;
    for (int direction = 0; direction < 2; ++direction) {
      const Outputs gates{direction * 3 * hidden_, 3, hidden_};
      layout.encoder_tables[direction] = table("encoder", gates);
      layout.encoder[direction] = affine("encoder.recurrent", gates);
    }
    layout.span = decoder("span", 1);
    if (shape_.head == Head::kSentence) {
      layout.sentence = decoder("sentence", 3);
      return;
    }
    Reader* reader = layout.readers;
    for (const std::string name : {"act.input", "act.span", "act.goal"})
      *reader++ = {affine(name + ".input", units(3)), recurrent(name, 0)};
    layout.act_hidden = affine("act.hidden", units(1));
    layout.act_output = affine("act.output", {0, 1, shape_.acts});
  }

 private:
  struct Matrix {
    std::vector<float> values;
    int cols = 0;
  };

  [[nodiscard]] Outputs units(int groups) const { return {0, groups, hidden_}; }

  int32_t reserve_floats(size_t count) {
    frozen_.floats.resize(frozen_.floats.size() + count);
    return static_cast<int32_t>(frozen_.floats.size() - count);
  }

  /// An empty name gives zeros.
  int32_t vector(const std::string& name, const Outputs& outputs) {
    const int32_t start = reserve_floats(outputs.panels() * kPanel);
    if (name.empty()) return start;
    const std::vector<float>& values = tensors_.at(name).values;
    outputs.for_each([&](int output, int to) { frozen_.floats[start + to] = values[output]; });
    return start;
  }

  Map map(const std::string& weight, const std::string& bias, WeightLayout order, const Outputs& outputs) {
    const Matrix& matrix = tensors_.at(weight);
    const bool by_output = order == WeightLayout::kOutputsByInputs;
    const Map made{static_cast<int32_t>(frozen_.weights.size()), vector(bias, outputs),
                   by_output ? matrix.cols : static_cast<int>(matrix.values.size()) / matrix.cols,
                   outputs.panels()};
    frozen_.weights.resize(made.weights + made.panels * made.depth() * kPanel);
    outputs.for_each([&](int output, int to) {
      for (int input = 0; input < made.inputs; ++input) {
        const float value =
            matrix.values[by_output ? output * matrix.cols + input : input * matrix.cols + output];
        frozen_.weights[made.weights + (to / kPanel * made.depth() + input) * kPanel + to % kPanel] =
            from_bf16(to_bf16(value));
      }
    });
    return made;
  }

  Map affine(const std::string& name, const Outputs& outputs) {
    return map(name + ".weight", name + ".bias", WeightLayout::kOutputsByInputs, outputs);
  }

  Map recurrent(const std::string& name, int sources) {
    return map(name + ".recurrent.weight", name + ".recurrent.bias", WeightLayout::kInputsByOutputs,
               units(3 + sources));
  }

  int32_t table(const std::string& name, const Outputs& gates) {
    const int width = shape_.embedding;
    const float* const embedding = tensors_.at(name + ".embedding").values.data();
    const float* const weight = tensors_.at(name + ".input.weight").values.data();
    const float* const bias = tensors_.at(name + ".input.bias").values.data();
    const int32_t start = reserve_floats(shape_.words * kGateWidth);
    for (int word = 0; word < shape_.words; ++word) {
      const float* const x = embedding + word * width;
      gates.for_each([&](int output, int to) {
        frozen_.floats[start + word * kGateWidth + to] =
            std::inner_product(x, x + width, weight + output * width, bias[output]);
      });
    }
    return start;
  }

  Decoder decoder(const std::string& name, int sources) {
    Decoder made;
    made.table = table(name, units(3));
    made.vectors = vector(name + ".vectors", units(sources));
    made.recurrent = recurrent(name, sources);
    made.context = map(name + ".context", "", WeightLayout::kInputsByOutputs, units(3));
    made.output = affine(name + ".output", {0, 1, shape_.words});
    for (int i = 0; i < sources; ++i)
      made.keys[i] = map(fmt::format("{}.key{}", name, i), "", WeightLayout::kOutputsByInputs, units(1));
    for (int i = 0; i < 2; ++i) made.copies[i] = affine(fmt::format("{}.copy{}", name, i), units(1));
    return made;
  }

  Frozen& frozen_;
  NetworkShape shape_;
  int hidden_;
  std::map<std::string, Matrix> tensors_;
};

}  // namespace

Frozen::Frozen(const NetworkShape& shape, const TensorFile& file) {
  layout.shape = shape;
  Freezer(*this, file).run();
}

}  // namespace throng::sequicity

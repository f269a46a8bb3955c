#include "nn/parameters.hpp"

#include <charconv>

namespace throng {
namespace {

constexpr int64_t kAlignment = 128;  // Elements, which gives bf16 tensors the 256 bytes that cuBLASLt likes.
constexpr const char* kMeanPrefix = "adam.mean.";
constexpr const char* kVariancePrefix = "adam.variance.";
constexpr const char* kStepsKey = "adam.steps";

float draw(const Initializer& initializer, RandomKey key) {
  if (initializer.kind == Initializer::Kind::kNormal) return initializer.scale * key.normal();
  if (initializer.kind == Initializer::Kind::kUniform) return initializer.scale * (2 * key.uniform() - 1);
  return initializer.scale;
}

}  // namespace

Parameters::Parameters(Backend& backend, DType dtype, std::vector<ParameterSpec> specs)
    : backend_(backend), specs_(std::move(specs)) {
  int64_t size = 0;
  for (const bool decays : {true, false}) {
    for (const ParameterSpec& spec : specs_) {
      if (spec.decays != decays) continue;
      require(!spec.shape.empty(), "the parameter {} has no shape", spec.name);
      int64_t rows = 1;
      for (size_t axis = 0; axis + 1 < spec.shape.size(); ++axis) rows *= spec.shape[axis];
      const Place where{size, rows, round_up(rows, spec.row_multiple), spec.shape.back()};
      require(places_.emplace(spec.name, where).second, "two parameters are named {}", spec.name);
      size += round_up(where.padded_rows * where.cols, kAlignment);
    }
    if (decays) decayed_ = size;
  }
  weights_ = Buffer<float>(backend, size);
  gradients_ = Buffer<float>(backend, size);
  if (dtype == DType::kBf16) rounded_ = Buffer<uint16_t>(backend, size);
}

const Parameters::Place& Parameters::place(const std::string& name) const {
  const auto found = places_.find(name);
  require(found != places_.end(), "the model has no parameter named {}", name);
  return found->second;
}

Tensor Parameters::view(const Buffer<float>& flat, const std::string& name) const {
  const Place& where = place(name);
  return Tensor::of(flat.data() + where.offset, where.rows, where.cols);
}

Var Parameters::master(const std::string& name) const {
  const Place& where = place(name);
  return Var(Tensor::of(weights_.data() + where.offset, where.padded_rows, where.cols),
             Tensor::of(gradients_.data() + where.offset, where.padded_rows, where.cols));
}

Var Parameters::operator[](const std::string& name) const {
  Var exact = master(name);
  if (rounded_.size() == 0) return exact;
  return Var(Tensor::dense(rounded_.data() + place(name).offset, DType::kBf16, exact.rows(), exact.cols()),
             exact.gradient());
}

int64_t Parameters::count() const {
  int64_t total = 0;
  for (const auto& [name, where] : places_) total += where.rows * where.cols;
  return total;
}

void Parameters::set(const std::string& name, std::span<const float> values) {
  upload_floats(backend_, view(weights_, name), values);
  if (rounded_.size() > 0) backend_.nn().assign(master(name).value(), (*this)[name].value(), false, {});
}

void Parameters::initialize(RandomKey key) {
  for (size_t index = 0; index < specs_.size(); ++index) {
    const ParameterSpec& spec = specs_[index];
    std::vector<float> values(view(weights_, spec.name).size());
#pragma omp parallel for
    for (size_t i = 0; i < values.size(); ++i) values[i] = draw(spec.initializer, key.at(index).at(i));
    set(spec.name, values);
  }
}

void Parameters::load(const TensorFile& file) {
  for (const ParameterSpec& spec : specs_) set(spec.name, file.floats(spec.name, spec.shape));
}

void Parameters::store(const Buffer<float>& flat, const std::string& prefix, TensorFile& file) const {
  for (const ParameterSpec& spec : specs_)
    file.put_floats(prefix + spec.name, spec.shape, download_floats(backend_, view(flat, spec.name)));
}

TensorFile Parameters::weights() const {
  TensorFile file;
  store(weights_, "", file);
  return file;
}

TensorFile Parameters::gradients() const {
  TensorFile file;
  store(gradients_, "", file);
  return file;
}

Adam::Adam(Parameters& parameters, const AdamSettings& settings, float learning_rate)
    : parameters_(parameters),
      settings_(settings),
      means_(parameters.backend_, parameters.weights_.size()),
      variances_(parameters.backend_, parameters.weights_.size()),
      state_(parameters.backend_, 1) {
  require(settings.beta1 >= 0 && settings.beta1 < 1 && settings.beta2 >= 0 && settings.beta2 < 1,
          "Adam's betas are {} and {}, and both must be in [0, 1)", settings.beta1, settings.beta2);
  require(settings.epsilon > 0, "Adam's epsilon is {}, and it must be positive", settings.epsilon);
  set_learning_rate(learning_rate);
}

void Adam::set_learning_rate(float rate) {
  parameters_.backend_.upload(&state_.data()->learning_rate, &rate, sizeof rate);
}

void Adam::step() {
  parameters_.backend_.nn().adam_step({static_cast<int64_t>(means_.size()), parameters_.decayed_,
                                       parameters_.weights_.data(), parameters_.rounded_.data(),
                                       parameters_.gradients_.data(), means_.data(), variances_.data(),
                                       state_.data(), settings_});
}

AdamState Adam::checked_state() const {
  const AdamState state = state_.download()[0];
  require(state.refused == 0,
          "training diverged: {} of {} gradients held a NaN or an infinity; try a lower learning rate",
          state.refused, state.steps + state.refused);
  return state;
}

void Adam::save(TensorFile& file) const {
  file.metadata[kStepsKey] = std::to_string(checked_state().steps);
  parameters_.store(means_, kMeanPrefix, file);
  parameters_.store(variances_, kVariancePrefix, file);
}

void Adam::load(const TensorFile& file) {
  const std::string& text = file.metadata_at(kStepsKey);
  AdamState state{.learning_rate = state_.download()[0].learning_rate};
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), state.steps);
  require(parsed.ec == std::errc() && state.steps >= 0, "{}: {} is not a count", file.origin(), kStepsKey);
  state_.upload({&state, 1});
  for (const ParameterSpec& spec : parameters_.specs_) {
    Backend& backend = parameters_.backend_;
    upload_floats(backend, parameters_.view(means_, spec.name),
                  file.floats(kMeanPrefix + spec.name, spec.shape));
    upload_floats(backend, parameters_.view(variances_, spec.name),
                  file.floats(kVariancePrefix + spec.name, spec.shape));
  }
}

}  // namespace throng

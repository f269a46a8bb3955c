#include "nn/tape.hpp"

namespace throng {

Tape::Tape(Backend& backend, DType dtype)
    : backend_(backend), dtype_(choose_dtype(dtype_name(dtype), backend.device())), key_(backend, 1) {}

void Tape::walk(Mode mode, bool planning, const Step& step) {
  mode_ = mode;
  planning_ = planning;
  dropout_sites_ = 0;
  passes_.clear();
  step(*this);
  for (; !passes_.empty(); passes_.pop_back()) passes_.back()();
}

void Tape::plan(Mode mode, const Step& step) {
  // A new block can change which blocks earlier requests take, so the walk repeats until it adds none.
  size_t blocks = 0;
  do {
    blocks = pool_.size();
    walk(mode, true, step);
  } while (pool_.size() != blocks);
}

void Tape::run(Mode mode, const Step& step) { walk(mode, false, step); }

Graph Tape::record(Mode mode, const Step& step, const std::function<void()>& after) {
  plan(mode, step);
  return backend_.record([this, mode, step, after] {
    run(mode, step);
    if (after) after();
  });
}

size_t Tape::pool_bytes() const {
  size_t bytes = 0;
  for (const auto& block : pool_) bytes += block->bytes();
  return bytes;
}

std::shared_ptr<void> Tape::take(size_t bytes) {
  const std::shared_ptr<Buffer<std::byte>>* best = nullptr;
  for (const auto& block : pool_) {
    const bool fits = block.use_count() == 1 && block->bytes() >= bytes;
    if (fits && (best == nullptr || block->bytes() < (*best)->bytes())) best = &block;
  }
  if (best == nullptr) best = &pool_.emplace_back(std::make_shared<Buffer<std::byte>>(backend_, bytes));
  return {*best, (*best)->data()};
}

Var Tape::make(int64_t rows, int64_t cols, DType dtype) {
  std::shared_ptr<void> memory = take(rows * cols * size_of(dtype));
  Var var(Tensor::dense(memory.get(), dtype, rows, cols));
  var.node_->needs_gradient = training();
  var.node_->value_memory = std::move(memory);
  return var;
}

Dropout Tape::next_dropout(float rate) {
  require(rate >= 0 && rate < 1, "a dropout rate of {} is not in [0, 1)", rate);
  return {key_.data(), dropout_sites_++, training() ? rate : 0.0F};
}

void Tape::on_backward(std::function<void()> pass) {
  if (training()) passes_.push_back(std::move(pass));
}

void Tape::on_backward(const Var& output, std::function<void()> pass) {
  on_backward([output, pass = std::move(pass)] {
    if (output.gradient()) pass();
  });
}

Gradient Tape::gradient_for(const Var& var) {
  if (!var.needs_gradient()) return {};
  Var::Node& node = *var.node_;
  if (node.gradient) return {node.gradient, true};
  node.gradient_memory = take(node.value.size() * size_of(node.value.dtype));
  node.gradient = Tensor::dense(node.gradient_memory.get(), node.value.dtype, var.rows(), var.cols());
  return {node.gradient, false};
}

Tensor Tape::running_gradient(const Var& var) {
  const Gradient gradient = gradient_for(var);
  const Tensor& tensor = gradient.tensor;
  if (tensor && !gradient.accumulate && !planning_)
    backend_.zero(tensor.data, tensor.size() * size_of(tensor.dtype));
  return tensor;
}

void Tape::write_gradient(const Var& var, const std::function<void(const Tensor&)>& write) {
  const Gradient to = training() ? gradient_for(var) : Gradient{};
  const Var extra = to.accumulate ? make(var.rows(), var.cols(), var.value().dtype) : Var();
  write(extra ? extra.value() : to.tensor);
  if (extra) add_gradient(var, extra.value());
}

void Tape::add_gradient(const Var& var, const Tensor& contribution, const Dropout& dropout) {
  const Gradient to = gradient_for(var);
  if (!to.tensor) return;
  require_shape(contribution, var.rows(), var.cols(), "a gradient");
  submit([&](NnOps& ops) { ops.assign(contribution, to.tensor, to.accumulate, dropout); });
}

}  // namespace throng

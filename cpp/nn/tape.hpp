// Reverse-mode gradients over coarse operations.
//
// A step is a function that calls layers (nn/layers.hpp) on a tape. A layer, in any file, is three calls:
//
//     Var y = tape.make(rows, cols);
//     tape.submit([&](NnOps& ops) { ... });            // the forward pass
//     tape.on_backward(y, [=, &tape] {
//       const Gradient dx = tape.gradient_for(x);      // memory is taken outside `submit`
//       tape.submit([&](NnOps& ops) { ... y.gradient() ... });
//     });
//
// Memory comes from the tape's pool, and returns to it with the last copy of its handle. Planning walks a
// step without submitting anything, which fills the pool; the real step then allocates nothing.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/buffer.hpp"
#include "nn/ops.hpp"

namespace throng {

/// A shared handle on a value and its gradient. The default one is absent.
class Var {
 public:
  Var() = default;
  /// Views memory owned elsewhere. Backward passes add to `gradient`; without one, this is a constant.
  explicit Var(const Tensor& value, const Tensor& gradient = {})
      : node_(std::make_shared<Node>(Node{value, gradient, static_cast<bool>(gradient), {}, {}})) {}

  /// Views a value whose gradient is wanted, and will be taken from the tape's pool.
  static Var variable(const Tensor& value) {
    Var var(value);
    var.node_->needs_gradient = true;
    return var;
  }

  /// Views `gradient` from now on. An absent one makes the next contribution the first.
  void set_gradient(const Tensor& gradient) const {
    node_->gradient = gradient;
    node_->gradient_memory.reset();
  }

  explicit operator bool() const { return node_ != nullptr; }
  [[nodiscard]] Tensor value() const { return node_ ? node_->value : Tensor{}; }
  /// Absent until something has been written to it.
  [[nodiscard]] Tensor gradient() const { return node_ ? node_->gradient : Tensor{}; }
  [[nodiscard]] bool needs_gradient() const { return node_ && node_->needs_gradient; }
  [[nodiscard]] int64_t rows() const { return value().rows; }
  [[nodiscard]] int64_t cols() const { return value().cols; }

 private:
  friend class Tape;
  struct Node {
    Tensor value;
    Tensor gradient;
    bool needs_gradient;
    std::shared_ptr<void> value_memory;
    std::shared_ptr<void> gradient_memory;
  };
  std::shared_ptr<Node> node_;
};

/// `kEvaluate` has no dropout and no backward pass.
enum class Mode : uint8_t { kTrain, kEvaluate };

class Tape {
 public:
  using Step = std::function<void(Tape&)>;

  /// `dtype` is the type of activations.
  Tape(Backend& backend, DType dtype);

  /// Takes the memory that `step` needs, and computes nothing. Plan the largest step before the loop.
  void plan(Mode mode, const Step& step);
  /// Runs `step` and then its backward pass, which adds to the gradients of the parameters.
  void run(Mode mode, const Step& step);
  /// Plans `step` and records it. `after` joins the same graph, as an optimiser's step does.
  Graph record(Mode mode, const Step& step, const std::function<void()>& after = {});
  /// Sets the key of the dropout masks, for the steps and graphs that follow.
  void set_key(RandomKey key) { key_.upload({&key, 1}); }
  [[nodiscard]] size_t pool_bytes() const;

  [[nodiscard]] Backend& backend() const { return backend_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] bool training() const { return mode_ == Mode::kTrain; }

  /// An uninitialised dense value.
  Var make(int64_t rows, int64_t cols) { return make(rows, cols, dtype_); }
  Var make(int64_t rows, int64_t cols, DType dtype);
  /// Uninitialised memory for whatever else a layer keeps.
  template <class T>
  std::shared_ptr<T> array(int64_t count) {
    return std::static_pointer_cast<T>(take(count * sizeof(T)));
  }
  /// A mask that no other call in this step shares. It drops nothing in evaluation.
  Dropout next_dropout(float rate);

  /// Calls `work(ops)` now, unless this is a plan.
  template <class Work>
  void submit(const Work& work) {
    if (!planning_) work(backend_.nn());
  }
  /// Calls `pass` in the backward pass, if a gradient has reached `output`.
  void on_backward(const Var& output, std::function<void()> pass);
  /// Calls `pass` in the backward pass whatever has gone before: for losses, and for several outputs.
  void on_backward(std::function<void()> pass);

  Gradient gradient_for(const Var& var);
  /// For operations that can only add: the gradient, zeroed if this is its first contribution.
  Tensor running_gradient(const Var& var);
  /// For operations that can only overwrite: `write` fills a tensor, which then counts towards the gradient.
  /// The tensor is absent for a constant, and in evaluation.
  void write_gradient(const Var& var, const std::function<void(const Tensor&)>& write);
  /// Adds a tensor to a gradient.
  void add_gradient(const Var& var, const Tensor& contribution, const Dropout& dropout = {});

 private:
  std::shared_ptr<void> take(size_t bytes);
  void walk(Mode mode, bool planning, const Step& step);

  Backend& backend_;
  DType dtype_;
  Buffer<RandomKey> key_;
  /// Blocks are never freed, so graphs stay valid. One that no handle shares is free.
  std::vector<std::shared_ptr<Buffer<std::byte>>> pool_;
  std::vector<std::function<void()>> passes_;
  Mode mode_ = Mode::kEvaluate;
  bool planning_ = false;
  uint32_t dropout_sites_ = 0;
};

}  // namespace throng

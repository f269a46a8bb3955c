#include "rlhf/reply_tape.hpp"

#include <utility>

#include "nn/gpt2_settings.hpp"

namespace throng::rlhf {

ReplyTape::ReplyTape(Backend& backend, DType dtype, const Gpt2Config& config)
    : backend_(backend), dtype_(dtype), config_(config) {}

void ReplyTape::reserve(Size size) {
  if (room_.or_larger(size) == room_) return;
  room_ = room_.or_larger(size);
  backend_.synchronize();
  tape_.emplace(backend_, dtype_);
  batch_.emplace(backend_, config_, std::max(room_.rows, room_.tokens));
  starts_ = Buffer<int32_t>(backend_, room_.replies + 1);
  last_rows_ = Buffer<int32_t>(backend_, room_.replies);
  surprisals_ = Buffer<float>(backend_, batch_->layout(room_.rows, room_.tokens).predictions);
  rewards_ = Buffer<float>(backend_, room_.replies);
  std::ranges::fill(planned_, false);
}

void ReplyTape::load(const ReplyBatch& batch) {
  const auto enough = [](int64_t need, int64_t room) { return need > room ? need + need / 4 : room; };
  const Size size = size_of(batch);
  reserve({enough(size.rows, room_.rows), enough(size.tokens, room_.tokens),
           enough(size.replies, room_.replies)});
  starts_.upload(batch.starts);
  last_rows_.upload(batch.last_rows);
  loaded_ = {batch_->upload(batch.packed), batch.replies(), starts_.data(), last_rows_.data()};
}

void ReplyTape::run(Mode mode, const Step& step) {
  if (!std::exchange(planned_[static_cast<int>(mode)], true)) {
    const Replies largest{batch_->layout(room_.rows, room_.tokens), static_cast<int>(room_.replies),
                          starts_.data(), last_rows_.data()};
    tape_->plan(mode, [&](Tape& tape) { step(tape, largest); });
  }
  tape_->run(mode, [&](Tape& tape) { step(tape, loaded_); });
}

const float* ReplyTape::keep(const Buffer<float>& kept,
                             const std::function<Var(Tape&, const Replies&)>& compute) {
  run(Mode::kEvaluate, [&](Tape& tape, const Replies& replies) {
    const Var result = compute(tape, replies);
    tape.submit([&](NnOps& ops) {
      ops.assign(result.value(), Tensor::of(kept.data(), result.rows(), 1), false, {});
    });
  });
  return kept.data();
}

const float* ReplyTape::surprisals_under(Gpt2& model) {
  return keep(surprisals_, [&](Tape& tape, const Replies& replies) {
    return surprisals(tape, model, model.hidden(tape, replies.inputs), replies.inputs);
  });
}

const float* ReplyTape::rewards_under(const Gpt2& model) {
  return keep(rewards_, [&](Tape& tape, const Replies& replies) {
    return model.scalars(tape, model.hidden(tape, replies.inputs), replies.last_rows, replies.count);
  });
}

Var surprisals(Tape& tape, Gpt2& model, const Var& hidden, const Gpt2Inputs& inputs) {
  const Var weight = model.parameters()[model.config().output_name()];
  const Var x = embedding(tape, hidden, inputs.sources, inputs.predictions);
  const Var logits = tape.make(x.rows(), weight.rows(), DType::kF32);
  Var result = tape.make(x.rows(), 1, DType::kF32);
  const CrossEntropy loss{logits.value(), model.config().vocabulary, inputs.targets.ids,
                          inputs.targets.weights, column(result.value())};
  tape.submit([&](NnOps& ops) {
    ops.matmul({.a = x.value(), .b = weight.value(), .out = logits.value(), .transpose_b = true});
    ops.cross_entropy(loss);
  });
  tape.on_backward(result, [=, &tape] {
    const Var slopes = tape.dtype() == DType::kF32 ? logits : tape.make(logits.rows(), logits.cols());
    CrossEntropy weighted = loss;
    weighted.weights = column(result.gradient());
    weighted.gradient = slopes.value();
    tape.submit([&](NnOps& ops) { ops.cross_entropy(weighted); });
    linear_backward(tape, x, weight, {}, WeightLayout::kOutputsByInputs, slopes.value());
  });
  return result;
}

Gpt2Weights without_dropout(Gpt2Weights weights) {
  set_dropout(weights.config, 0);
  return weights;
}

}  // namespace throng::rlhf

// gpt2_probe REQUEST.json ANSWER.safetensors: what gpt2_training_test.py compares with transformers.
#include <nlohmann/json.hpp>

#include "data/json.hpp"
#include "nn/gpt2_trainer.hpp"

namespace throng {
namespace {

/// A sequence is `{"ids": [...], "weights": [...]}`, and may continue from the row `"parent"`.
PackedBatch pack(const Json& sequences) {
  PackedBatch batch;
  for (const Json& one : sequences)
    batch.add(one.at("ids").get<std::vector<int32_t>>(), one.at("weights").get<std::vector<float>>(),
              one.value("parent", -1));
  return batch;
}

void add_outputs(Backend& backend, DType dtype, const Gpt2& model, const PackedBatch& batch,
                 TensorFile& answer) {
  BatchBuffer buffer(backend, model.config(), batch.size());
  const Gpt2Inputs inputs = buffer.upload(batch);
  const auto put = [&](const char* name, const Var& var, int64_t rows, int64_t cols) {
    answer.put_floats(name, {rows, cols},
                      download_floats(backend, var.value().slice_rows(0, rows).slice_cols(0, cols)));
  };
  Tape(backend, dtype).run(Mode::kEvaluate, [&](Tape& tape) {
    const Var hidden = model.hidden(tape, inputs);
    put("logits", model.logits(tape, hidden), batch.size(), model.config().vocabulary);
    put("scalars", model.scalars(tape, hidden, inputs.sources, inputs.predictions), std::ssize(batch.sources),
        1);
  });
}

TensorFile answer_to(const Json& request) {
  const auto backend = make_backend(request.at("device") == "cuda" ? Device::kCuda : Device::kCpu);
  const DType dtype = choose_dtype(request.at("dtype"), backend->device());
  Gpt2Weights weights = Gpt2Weights::load(request.at("model").get<std::string>());
  weights.config.embedding_dropout = weights.config.attention_dropout = weights.config.residual_dropout = 0;
  add_scalar_head(weights, 0);
  const AdamSettings adam{.weight_decay = request.at("weight_decay"),
                          .max_gradient_norm = request.at("max_norm")};
  Gpt2Trainer trainer(*backend, dtype, weights, adam, 256);

  TensorFile answer;
  std::vector<float> losses;
  for (const Json& sequences : request.at("batches")) {
    const PackedBatch batch = pack(sequences);
    trainer.accumulate(batch, {});
    if (losses.empty()) {
      answer = trainer.model().parameters().gradients();
      answer.tensors[Gpt2::kScalarHead] = weights.file.at(Gpt2::kScalarHead);
      add_outputs(*backend, dtype, trainer.model(), batch, answer);
    }
    losses.push_back(trainer.take_loss());
    if (losses.size() < request.at("batches").size()) trainer.update(request.at("learning_rate"));
  }
  answer.put_floats("losses", {std::ssize(losses)}, losses);
  return answer;
}

}  // namespace
}  // namespace throng

int main(int argc, char** argv) {
  try {
    throng::require(argc == 3, "usage: gpt2_probe REQUEST.json ANSWER.safetensors");
    throng::answer_to(throng::read_json(argv[1])).save(argv[2], "probe", 1);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gpt2_probe: %s\n", error.what());
    return 1;
  }
}

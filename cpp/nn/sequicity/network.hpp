// Sequicity (Lei et al., 2018) as Shi et al. (2019) made a user of it, on the tape. One bidirectional GRU
// reads the input, the span before and the goal. A decoder writes the new span, and a head then picks an act
// or writes a sentence. docs/sequicity.md has the details.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "nn/attentive_layers.hpp"
#include "nn/parameters.hpp"
#include "nn/sequicity/turn.hpp"

namespace throng::sequicity {

/// Fails on a shape beyond the limits.
std::vector<ParameterSpec> parameter_specs(const NetworkShape& shape);

/// The weights, and room for one batch.
class Network {
 public:
  Network(Backend& backend, const NetworkShape& shape);

  Parameters& parameters() { return parameters_; }
  void set_batch(std::span<const Example> batch);
  /// Adds the mean loss of the span's words and that of the head's choices to `*total`, in device memory.
  /// Returns the loss of each of those words, and of each of those choices.
  std::array<Var, 2> add_loss(Tape& tape, float* total);

 private:
  /// One sentence of each example. The positions are in `numbers_`.
  struct Part {
    size_t offsets = 0;
    size_t words = 0;   ///< For a decoder, its inputs.
    size_t labels = 0;  ///< A decoder's targets; for the others, their rows among the encoder's.
    int rows = 0;
    int longest = 0;
  };
  struct Encoded {
    Var before, input, heard, goal;  ///< `heard` is the span before and then the input.
    Var input_final, goal_final;
  };

  [[nodiscard]] const int32_t* at(size_t position) const { return numbers_.data() + position; }
  [[nodiscard]] Sources sources(const Part& part) const { return {at(part.offsets), part.longest}; }
  [[nodiscard]] PackedSentences sentences(const Part& part) const { return {at(part.offsets), examples_}; }

  Var affine(Tape& tape, const std::string& name, const Var& x);
  Encoded encode(Tape& tape);
  using Rows = std::pair<const Part*, Var>;
  /// Returns the states and the losses.
  std::array<Var, 2> decode(Tape& tape, const std::string& name, const Part& part, const Var& initial,
                            const std::vector<Rows>& attended, const std::array<Rows, 2>& copied,
                            const Targets& targets);
  Var read(Tape& tape, const std::string& name, const Rows& rows, const Var& initial);
  Var last_rows(Tape& tape, const Rows& rows);

  Backend& backend_;
  NetworkShape shape_;
  Parameters parameters_;
  Buffer<int32_t> numbers_;
  Buffer<float> row_weights_;  ///< For the span's rows, and then the head's.
  int examples_ = 0;
  Part all_, before_, input_, heard_, goal_, span_, sentence_;
  size_t acts_ = 0;
  size_t input_sentences_ = 0;  ///< Among the encoder's, as are the goals.
  size_t goal_sentences_ = 0;
};

}  // namespace throng::sequicity

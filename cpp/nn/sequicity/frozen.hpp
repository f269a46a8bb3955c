// A Sequicity network as inference wants it: each word's input gates in a table, and each matrix in panels of
// `kMostUnits` outputs, so that a gate, a query or a key is one panel whatever the number of units.
#pragma once

#include <vector>

#include "nn/sequicity/turn.hpp"

namespace throng {
class TensorFile;
}

namespace throng::sequicity {

constexpr int kPanel = kMostUnits;
constexpr int kGateWidth = 3 * kPanel;
constexpr int kDepthStep = 16;

/// y = x W + bias. W lies in `weights` as [panel][depth()][kPanel], padded with zeros.
struct Map {
  int32_t weights = 0;
  int32_t bias = 0;  ///< In `floats`.
  int32_t inputs = 0;
  int32_t panels = 0;

  [[nodiscard]] THRONG_HD int depth() const { return round_up(inputs, kDepthStep); }
};

struct Decoder {
  int32_t table = 0;    ///< In `floats`: [word][kGateWidth].
  int32_t vectors = 0;  ///< In `floats`: [source][kPanel].
  Map recurrent;        ///< To the gates, and then to the queries.
  Map context;
  Map output;
  Map keys[3];
  Map copies[2];
};

struct Reader {
  Map input;
  Map recurrent;
};

struct Layout {
  NetworkShape shape;
  int32_t encoder_tables[2] = {};  ///< For each direction, as is `encoder`.
  Map encoder[2];
  Decoder span;
  Decoder sentence;
  Reader readers[3];  ///< Of the input, the span and the goal.
  Map act_hidden;
  Map act_output;
};

struct Frozen {
  Frozen(const NetworkShape& shape, const TensorFile& file);

  Layout layout;
  std::vector<float> weights;  ///< Each is exact in bf16.
  std::vector<float> floats;
};

/// The arrays are in device memory.
struct Call {
  const Prompt* prompts = nullptr;
  Answer* answers = nullptr;
  int count = 0;
  float noise = 1.0F;   ///< The encoder's units start uniform in [0, noise).
  bool scored = false;  ///< Whether to work out each answer's `loss`.

  /// At most `most` turns, from `first` on.
  [[nodiscard]] THRONG_HD Call part(int first, int most) const {
    return {prompts + first, answers + first, count - first < most ? count - first : most, noise, scored};
  }
};

/// A network loaded on a device. An answer has the same bits whatever else is in its call.
class Engine {
 public:
  virtual ~Engine() = default;
  /// Takes more memory if the call is the largest so far.
  virtual void run(const Call& call) = 0;
};

}  // namespace throng::sequicity

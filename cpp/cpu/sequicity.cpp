// Sequicity's inference on the CPU. Each thread is a crew of nn/sequicity/tile.hpp.
#include "cpu/sequicity.hpp"

#include <omp.h>

#include <algorithm>
#include <cstring>

#include "cpu/panels.hpp"
#include "cpu/serial_team.hpp"
#include "nn/sequicity/tile.hpp"

namespace throng::cpu {
namespace {

using namespace sequicity;

static_assert(kPanel == kPanelOutputs);

struct alignas(64) Line {
  float values[kPanel];
};

struct TurnTeam : SerialTeam {
  template <class Test>
  static int first(int count, const Test& holds) {
    for (int i = 0; i < count; ++i) {
      if (holds(i)) return i;
    }
    return 0;
  }

  template <class Term, class Done>
  static void place_dots(int rows, int cols, const float* x, const Term& term, const Done& done) {
    dots(
        rows, cols, [=](int row, int col) { return term(x[row * kPlaceFloats + col], col); }, done);
  }
};

class ThreadCrew {
 public:
  static constexpr int kTurns = 12;

  ThreadCrew(const Layout& layout, const Line* weights, const float* floats)
      : layout_(layout), weights_(weights), floats_(floats) {}

  [[gnu::flatten]] void run(const Call& call) {
    TileRun<ThreadCrew>(*this, layout_, floats_, tile_, places_, call).run();
  }

  static void wait() {}

  template <class Body>
  static void each_turn(int count, const Body& body) {
    for (int turn = 0; turn < count; ++turn) body(turn, TurnTeam{});
  }

  [[gnu::noinline, gnu::flatten]] void multiply(const Product& product) {
    int rows = 0;
    for (int turn = 0; turn < kTurns; ++turn) {
      const Stretch stretch = product.stretches[turn];
      for (int place = stretch.first; place < stretch.first + stretch.count; ++place) {
        gather(rows, product.x.at(turn, place), product.map);
        targets_[rows++] = product.y.at(turn, place);
        if (rows < kTurns) continue;
        multiply_gathered(product, rows);
        rows = 0;
      }
    }
    if (rows > 0) multiply_gathered(product, rows);
  }

  [[gnu::noinline, gnu::flatten]] void recur(int /*index*/, const Recurrence& pass) {
    const int units = round_up(layout_.shape.hidden, SerialTeam::kLanes);
    for (int step = 0;; ++step) {
      int turns[kTurns];
      int rows = 0;
      for (int turn = 0; turn < kTurns; ++turn) {
        if (step >= pass.stretches[turn].count) continue;
        gather(rows, pass.state.at(turn, 0), pass.map);
        turns[rows++] = turn;
      }
      if (rows == 0) return;
      for (int gate = 0; gate < 3; ++gate) apply(pass.map, gate, rows, sums_[gate]);
      for (int row = 0; row < rows; ++row) {
        const int place = pass.place(turns[row], step);
        const float* const gates = pass.gates_at(turns[row], place);
        float* const state = pass.state.at(turns[row], 0);
        SerialTeam::each(units, [=, this](int i) {
          state[i] = next_state(state[i], {gates[i], gates[kPanel + i], gates[2 * kPanel + i]},
                                {sums_[0][row].values[i], sums_[1][row].values[i], sums_[2][row].values[i]});
        });
        if (pass.states.data != nullptr) std::memcpy(pass.states.at(turns[row], place), state, sizeof(Line));
      }
    }
  }

 private:
  static constexpr int kMostInputs = 4 * kPanel;

  /// Rows that are still going are brought together, as a product wants them evenly spaced.
  void gather(int row, const float* from, const Map& map) {
    for (int i = 0; i < map.inputs; i += kDepthStep)
      std::memcpy(inputs_[row] + i, from + i, kDepthStep * sizeof(float));
  }

  void apply(const Map& map, int panel, int rows, Line* sums) {
    for (int row = 0; row < rows; ++row)
      std::memcpy(sums[row].values, floats_ + map.bias + panel * kPanel, sizeof(Line));
    add_panel_product({inputs_, DType::kF32, rows, map.inputs, kMostInputs},
                      weights_[map.weights / kPanel + panel * map.depth()].values, sums->values);
  }

  void multiply_gathered(const Product& product, int rows) {
    for (int panel = 0; panel < product.map.panels; ++panel) {
      apply(product.map, panel, rows, sums_[0]);
      for (int row = 0; row < rows; ++row) {
        const float* const from = sums_[0][row].values;
        float* const to = targets_[row] + panel * kPanel;
        const auto finish_as = [=](Finish finish) {
          SerialTeam::each(kPanel, [=](int i) { to[i] = finished(finish, from[i]); });
        };
        if (product.finish == Finish::kNothing) finish_as(Finish::kNothing);
        if (product.finish == Finish::kTanh) finish_as(Finish::kTanh);
        if (product.finish == Finish::kRaise) finish_as(Finish::kRaise);
      }
    }
  }

  Line sums_[3][kTurns] = {};
  Place places_[kTurns * kPlaces] = {};
  float inputs_[kTurns][kMostInputs] = {};
  Tile<kTurns> tile_ = {};
  float* targets_[kTurns] = {};
  const Layout& layout_;
  const Line* weights_;
  const float* floats_;
};

class CpuEngine final : public Engine {
 public:
  explicit CpuEngine(const Frozen& network)
      : layout_(network.layout), weights_(network.weights.size() / kPanel), floats_(network.floats) {
    std::memcpy(weights_.data(), network.weights.data(), network.weights.size() * sizeof(float));
  }

  void run(const Call& call) override {
    if (call.count == 0) return;
    const int threads = omp_get_max_threads();
    const int turns = std::min(ThreadCrew::kTurns, ceil_div(call.count, threads));
    while (std::ssize(crews_) < threads)
      crews_.push_back(std::make_unique<ThreadCrew>(layout_, weights_.data(), floats_.data()));
#pragma omp parallel for schedule(dynamic) if (call.count > turns)
    for (int first = 0; first < call.count; first += turns)
      crews_[omp_get_thread_num()]->run(call.part(first, turns));
  }

 private:
  Layout layout_;
  std::vector<Line> weights_;
  std::vector<float> floats_;
  std::vector<std::unique_ptr<ThreadCrew>> crews_;
};

class CpuSequicityOps final : public SequicityOps {
 public:
  std::unique_ptr<Engine> load(const Frozen& network) override {
    return std::make_unique<CpuEngine>(network);
  }

  void ask(const Script& script) override {
    for (int index = 0; index < script.count; ++index) script.ask(index);
  }

  void reply(const Script& script) override {
    for (int index = 0; index < script.count; ++index) script.reply(index);
  }
};

}  // namespace

std::unique_ptr<SequicityOps> make_sequicity_ops() { return std::make_unique<CpuSequicityOps>(); }

}  // namespace throng::cpu

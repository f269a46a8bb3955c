// Sequicity's inference, written once for both backends. A crew (a thread of the CPU, a block of a GPU) takes
// a tile of a few turns from their words to their answers. The turns advance in step, and so share each read
// of the weights. A crew has these calls:
//
//   multiply(product), recur(index, recurrence)  may still be running until the next `wait()`
//   each_turn(count, body)                       body(turn, team) for each turn, and then `wait()`
//
// A team is that of nn/attentive_ops.hpp, but with these in place of `dots`:
//
//   first(count, test)                      the first index that passes, or 0
//   place_dots(rows, cols, x, term, done)   as `dots`, over term(x[row * kPlaceFloats + col], col); it may
//                                           run on to `kPanel` columns
#pragma once

#include "nn/attentive_ops.hpp"
#include "nn/sequicity/frozen.hpp"

namespace throng::sequicity {

/// What is known of one word of a turn. Units past the network's are zero.
struct alignas(16) Place {
  float state[kPanel];
  /// Made from the state: the keys to attend and to copy by, or the input gates of the act head.
  float derived[kGateWidth];
};

constexpr int kPlaceFloats = sizeof(Place) / sizeof(float);
/// A turn's places hold the span before, the input, the goal and the new span, with no gaps.
constexpr int kPlaces = 3 * kLongestSpan + kLongestSentence;

struct Stretch {
  int first = 0;
  int count = 0;
};

enum Part : uint8_t {
  kBefore,
  kInput,
  kGoal,
  kSpan,
  kHeard,  ///< The span before and the input.
  kKnown,  ///< The goal and the span.
  kGoing,  ///< No places: its count is 1 while the turn has a step to take.
  kParts
};

/// The three parts that either head reads.
THRONG_HD Part head_source(int index) { return index == 0 ? kInput : (index == 1 ? kSpan : kGoal); }

/// What a crew keeps close at hand. Four floats pad each row, which spreads a GPU's reads over its banks.
template <int kTurns>
struct alignas(16) Tile {
  static constexpr int kStateStride = kPanel + 4;
  static constexpr int kJoinedStride = 4 * kPanel + 4;
  static constexpr int kWideStride = kMostWords + 4;
  static constexpr int kMostScores = round_up(kLongestSpan + kLongestSentence, 4);

  float states[kSpan][2][kTurns]
              [kStateStride];           ///< For each part that the encoder reads, and each direction.
  float joined[kTurns][kJoinedStride];  ///< A decoder's state, and then its contexts.
  float wide[kTurns][kWideStride];      ///< The results of the latest products.
  float scores[kTurns][kMostScores];
  float masses[kTurns][kMostScores];
  int32_t words[kTurns][kPlaces];  ///< In the new span, the word that each state has read.
  int32_t latest[kTurns];          ///< A decoder's next input.
  Stretch parts[kParts][kTurns];
};

enum class Finish : uint8_t { kNothing, kTanh, kRaise };

/// e^2x. As tanh(q + k) = 1 - 2 / (1 + e^2q e^2k), attention then needs no exponential for each pair.
THRONG_HD float raised(float x) {
  constexpr float kMost = 20.0F;  // Keeps the product of two finite.
  const float low = x < kMost ? x : kMost;
  return fast_exp(2 * (low > -kMost ? low : -kMost));
}

THRONG_HD float finished(Finish finish, float x) {
  return finish == Finish::kNothing ? x : (finish == Finish::kTanh ? fast_tanh(x) : raised(x));
}

THRONG_HD float quotient(float a, float b) {
#ifdef __CUDA_ARCH__
  return __fdividef(a, b);
#else
  return a / b;
#endif
}

/// A GRU's next state, from a unit's three input gates and its three products.
THRONG_HD float next_state(float state, const float (&gates)[3], const float (&products)[3]) {
  const float r = fast_sigmoid(gates[0] + products[0]);
  const float z = fast_sigmoid(gates[1] + products[1]);
  const float n = fast_tanh(gates[2] + r * products[2]);
  return n + z * (state - n);
}

/// A row for each turn and place.
struct Grid {
  float* data;
  int turn_stride;

  [[nodiscard]] THRONG_HD float* at(int turn, int place) const {
    return data + turn * turn_stride + place * kPlaceFloats;
  }
};

/// For each turn and each place in its stretch, y = finish(map(x)). `x` is finite up to the map's depth.
struct Product {
  Map map;
  Grid x;
  Grid y;
  const Stretch* stretches;
  Finish finish = Finish::kNothing;
};

/// A GRU reads each turn's stretch.
struct Recurrence {
  Map map;
  const Stretch* stretches;
  Grid state;  ///< From the first state to the last.
  Grid gates;  ///< If `words` is not null, its data is a table with a row for each word.
  const int32_t (*words)[kPlaces] = nullptr;
  Grid states = {};  ///< Unless its data is null, it gets the state at each place.
  bool backwards = false;

  [[nodiscard]] THRONG_HD int place(int turn, int step) const {
    return stretches[turn].first + (backwards ? stretches[turn].count - 1 - step : step);
  }
  [[nodiscard]] THRONG_HD const float* gates_at(int turn, int place) const {
    return words != nullptr ? gates.data + words[turn][place] * kGateWidth : gates.at(turn, place);
  }
};

template <class Crew>
class TileRun {
 public:
  static constexpr int kTurns = Crew::kTurns;

  /// `call` has at most `kTurns` turns, and `places` has `kPlaces` for each of `kTurns`.
  THRONG_HD TileRun(Crew& crew, const Layout& layout, const float* floats, Tile<kTurns>& tile, Place* places,
                    const Call& call)
      : crew_(crew), layout_(layout), floats_(floats), tile_(tile), places_(places), call_(call) {}

  THRONG_HD void run() {
    start();
    encode();
    decode<false>(layout_.span);
    if (layout_.shape.head == Head::kSentence) {
      decode<true>(layout_.sentence);
    } else {
      classify();
    }
  }

 private:
  static constexpr int kRun = 8;                    ///< Floats that are read at once.
  static constexpr int kCopyKey = kPanel;           ///< In a place's `derived`.
  static constexpr int kContextGates = 6 * kPanel;  ///< In `wide`, past the products and the queries.

  [[nodiscard]] THRONG_HD Place* places_of(int turn, Part part) const {
    return places_ + turn * kPlaces + tile_.parts[part][turn].first;
  }
  [[nodiscard]] THRONG_HD Grid states() const { return {places_->state, kPlaces * kPlaceFloats}; }
  [[nodiscard]] THRONG_HD Grid derived(int first = 0) const {
    return {places_->derived + first, kPlaces * kPlaceFloats};
  }
  [[nodiscard]] THRONG_HD Grid joined(int first = 0) const {
    return {tile_.joined[0] + first, Tile<kTurns>::kJoinedStride};
  }
  [[nodiscard]] THRONG_HD Grid wide(int first = 0) const {
    return {tile_.wide[0] + first, Tile<kTurns>::kWideStride};
  }
  [[nodiscard]] THRONG_HD Grid running(int part, int direction = 0) const {
    return {tile_.states[part][direction][0], Tile<kTurns>::kStateStride};
  }
  THRONG_HD void step_product(const Map& map, Grid x, Grid y, Finish finish = Finish::kNothing) {
    crew_.multiply({map, x, y, tile_.parts[kGoing], finish});
    crew_.wait();
  }

  THRONG_HD void start() {
    crew_.each_turn(kTurns, [&](int turn, const auto& team) {
      team.each(kParts, [&](int part) { tile_.parts[part][turn] = {}; });
      if (turn >= call_.count) return;
      const Prompt& prompt = call_.prompts[turn];
      const int before = prompt.before.count;
      const int heard = before + prompt.input.count;
      const int goal = prompt.goal.count;
      int32_t* const words = tile_.words[turn];
      team.each(before, [&](int i) { words[i] = prompt.before.words[i]; });
      team.each(heard - before, [&](int i) { words[before + i] = prompt.input.words[i]; });
      team.each(goal, [&](int i) { words[heard + i] = prompt.goal.words[i]; });
      team.each(1, [&](int) {
        tile_.parts[kBefore][turn] = {0, before};
        tile_.parts[kInput][turn] = {before, heard - before};
        tile_.parts[kHeard][turn] = {0, heard};
        tile_.parts[kGoal][turn] = tile_.parts[kKnown][turn] = {heard, goal};
        tile_.parts[kSpan][turn] = {heard + goal, 0};
        call_.answers[turn] = {};
      });
      team.each(Tile<kTurns>::kJoinedStride, [&](int i) { tile_.joined[turn][i] = 0; });
      for (int pass = 0; pass < kEncoderPasses; ++pass) {
        float* const state = tile_.states[pass / 2][pass % 2][turn];
        team.each(kPanel, [&](int unit) {
          state[unit] = unit < layout_.shape.hidden ? call_.noise * prompt.noise_at(pass, unit) : 0.0F;
        });
      }
    });
  }

  THRONG_HD void encode() {
    for (int pass = 0; pass < kEncoderPasses; ++pass) {
      const int direction = pass % 2;
      crew_.recur(pass, {.map = layout_.encoder[direction],
                         .stretches = tile_.parts[pass / 2],
                         .state = running(pass / 2, direction),
                         .gates = {const_cast<float*>(floats_) + layout_.encoder_tables[direction], 0},
                         .words = tile_.words,
                         .states = direction == 0 ? states() : derived(),
                         .backwards = direction == 1});
    }
    crew_.wait();
    crew_.each_turn(call_.count, [&](int turn, const auto& team) {
      Place* const places = places_of(turn, kBefore);
      const int length = tile_.parts[kSpan][turn].first;
      team.each(length * kPanel / kRun, [=](int i) {
        Place& place = places[i / (kPanel / kRun)];
        const int first = i % (kPanel / kRun) * kRun;
        for (int unit = first; unit < first + kRun; ++unit) place.state[unit] += place.derived[unit];
      });
      team.each(layout_.shape.hidden, [&](int i) { tile_.joined[turn][i] = running(kInput).at(turn, 0)[i]; });
    });
  }

  /// Writes the sentence if `kWrites`, and otherwise the span, starting from the state in `joined`.
  template <bool kWrites>
  THRONG_HD void decode(const Decoder& decoder) {
    constexpr int kSources = kWrites ? 3 : 1;
    const auto attended = [](int source) { return kWrites ? head_source(source) : kHeard; };
    constexpr Part kCopied[] = {kWrites ? kGoal : kBefore, kWrites ? kSpan : kInput};
    const int hidden = layout_.shape.hidden;
    for (int i = 0; i < kSources; ++i)
      crew_.multiply({decoder.keys[i], states(), derived(), tile_.parts[attended(i)], Finish::kRaise});
    for (int i = 0; i < 2; ++i)
      crew_.multiply(
          {decoder.copies[i], states(), derived(kCopyKey), tile_.parts[kCopied[i]], Finish::kTanh});
    restart();
    for (int step = 0; step < (kWrites ? kLongestSentence : kLongestSpan) && any_going(); ++step) {
      step_product(decoder.recurrent, joined(), wide());
      each_going([&](int turn, const auto& team) {
        for (int i = 0; i < kSources; ++i) attend(team, turn, i, attended(i), decoder);
      });
      step_product(decoder.context, joined(hidden), wide(kContextGates));
      each_going([&](int turn, const auto& team) {
        advance(team, turn, decoder);
        if (!kWrites) extend_span(team, turn);
      });
      step_product(decoder.output, joined(), wide());
      each_going([&](int turn, const auto& team) {
        const int word = pick(team, turn, layout_.shape.words, tile_.parts[kWrites ? kKnown : kHeard][turn]);
        team.each(1, [&](int) {
          if (kWrites) return write(turn, call_.answers[turn].sentence, step, word, kSentenceEnd);
          write(turn, call_.answers[turn].span, step, word, kSpanEnd);
        });
      });
    }
    crew_.wait();
  }

  template <class List>
  THRONG_HD void write(int turn, List& list, int step, int word, int end) {
    list.words[step] = static_cast<int16_t>(word);
    list.count = static_cast<int16_t>(step + 1);
    tile_.latest[turn] = word;
    if (word == end) tile_.parts[kGoing][turn].count = 0;
  }

  THRONG_HD void classify() {
    const int hidden = layout_.shape.hidden;
    // The span's reader takes the room of the encoder's pass over the span before.
    const auto room_of = [&](int reader) { return running(reader == 1 ? kBefore : head_source(reader)); };
    for (int i = 0; i < 3; ++i)
      crew_.multiply({layout_.readers[i].input, states(), derived(), tile_.parts[head_source(i)]});
    crew_.each_turn(call_.count, [&](int turn, const auto& team) {
      team.each(hidden, [&](int unit) { room_of(1).at(turn, 0)[unit] = tile_.joined[turn][unit]; });
    });
    // Two run at a time on a GPU, and the input takes as long as the other two.
    for (int i = 0; i < 3; ++i)
      crew_.recur(i == 0 ? 0 : 1,
                  {layout_.readers[i].recurrent, tile_.parts[head_source(i)], room_of(i), derived()});
    restart();
    crew_.each_turn(call_.count, [&](int turn, const auto& team) {
      for (int i = 0; i < 3; ++i)
        team.each(hidden,
                  [&](int unit) { tile_.joined[turn][i * hidden + unit] = room_of(i).at(turn, 0)[unit]; });
    });
    step_product(layout_.act_hidden, joined(), running(kInput), Finish::kTanh);
    step_product(layout_.act_output, running(kInput), wide());
    crew_.each_turn(call_.count, [&](int turn, const auto& team) {
      const int act = pick(team, turn, layout_.shape.acts, {});
      team.each(1, [&](int) { call_.answers[turn].act = act; });
    });
  }

  THRONG_HD void restart() {
    crew_.each_turn(call_.count, [&](int turn, const auto& team) {
      team.each(1, [&](int) {
        tile_.parts[kGoing][turn].count = 1;
        tile_.latest[turn] = kStart;
      });
    });
  }

  [[nodiscard]] THRONG_HD bool any_going() const {
    int going = 0;
    for (const Stretch& stretch : tile_.parts[kGoing]) going += stretch.count;
    return going > 0;
  }

  template <class Body>
  THRONG_HD void each_going(const Body& body) {
    crew_.each_turn(call_.count, [&](int turn, const auto& team) {
      if (tile_.parts[kGoing][turn].count > 0) body(turn, team);
    });
  }

  [[nodiscard]] THRONG_HD int padded_units() const { return round_up(layout_.shape.hidden, kRun); }

  template <class Team>
  THRONG_HD void attend(const Team& team, int turn, int source, Part part, const Decoder& decoder) {
    const int hidden = layout_.shape.hidden;
    const int length = tile_.parts[part][turn].count;
    const Place* const places = places_of(turn, part);
    const float* const vector = floats_ + decoder.vectors + source * kPanel;
    float* const query = tile_.wide[turn] + kGateWidth + source * kPanel;
    float* const shares = tile_.scores[turn];
    float* const context = tile_.masses[turn];
    team.each(kPanel, [=](int i) {
      query[i] = raised(query[i]);
      context[i] = 0;
    });
    // The softmax does not see the sum of the vector, which every score would have.
    team.place_dots(
        length, padded_units(), places->derived,
        [=](float key, int i) { return quotient(vector[i], 1.0F + query[i] * key); },
        [=](int j, float sum) { shares[j] = -2 * sum; });
    normalise_scores(team, shares, length);
    team.add_columns(
        length, padded_units(), [=](int j, int i) { return shares[j] * places[j].state[i]; }, context);
    float* const seen = tile_.joined[turn] + (1 + source) * hidden;
    team.each(hidden, [=](int i) { seen[i] = context[i]; });
  }

  template <class Team>
  THRONG_HD void advance(const Team& team, int turn, const Decoder& decoder) {
    const int hidden = layout_.shape.hidden;
    const float* const word = floats_ + decoder.table + tile_.latest[turn] * kGateWidth;
    const float* const own = tile_.wide[turn];
    const float* const seen = own + kContextGates;
    float* const state = tile_.joined[turn];
    team.each(padded_units(), [=](int i) {
      const auto gate = [=](int index) { return word[index * kPanel + i] + seen[index * kPanel + i]; };
      const float next =
          next_state(state[i], {gate(0), gate(1), gate(2)}, {own[i], own[kPanel + i], own[2 * kPanel + i]});
      state[i] = i < hidden ? next : state[i];  // The first context starts there.
    });
  }

  template <class Team>
  THRONG_HD void extend_span(const Team& team, int turn) {
    const int hidden = layout_.shape.hidden;
    const int place = tile_.parts[kSpan][turn].first + tile_.parts[kSpan][turn].count;
    const float* const state = tile_.joined[turn];
    float* const kept = places_[turn * kPlaces + place].state;
    team.each(hidden, [=](int i) { kept[i] = state[i]; });
    team.each(1, [&](int) {
      tile_.words[turn][place] = tile_.latest[turn];
      ++tile_.parts[kSpan][turn].count;
      ++tile_.parts[kKnown][turn].count;
    });
  }

  /// The likeliest of `choices`, given the logits in `wide` and a stretch to copy from. It is either the one
  /// with the largest logit or one that can be copied, so the others need no exponential.
  template <class Team>
  THRONG_HD int pick(const Team& team, int turn, int choices, Stretch copied) {
    const int length = copied.count;
    const Place* const places = places_ + turn * kPlaces + copied.first;
    const int32_t* const words = tile_.words[turn] + copied.first;
    const float* const state = tile_.joined[turn];
    const float* const logits = tile_.wide[turn];
    float* const scores = tile_.scores[turn];
    float* const masses = tile_.masses[turn];
    team.place_dots(
        length, padded_units(), places->derived + kCopyKey, [=](float key, int i) { return state[i] * key; },
        [=](int j, float sum) { scores[j] = sum; });
    const float best_logit = team.max(choices, [=](int word) { return logits[word]; });
    const float top = fmaxf(best_logit, team.max(length, [=](int j) { return scores[j]; }));
    team.each(length, [=](int j) {
      scores[j] = fast_exp(scores[j] - top);
      masses[j] = fast_exp(logits[words[j]] - top);
    });
    team.add_columns(
        length, length, [=](int k, int j) { return scores[k] * static_cast<float>(words[k] == words[j]); },
        masses);
    const float generated = fast_exp(best_logit - top);
    const float best_mass = team.max(length, [=](int j) { return masses[j]; });
    if (call_.scored) {
      const float total = team.sum(choices, [=](int word) { return fast_exp(logits[word] - top); }) +
                          team.sum(length, [=](int j) { return scores[j]; });
      team.each(1, [&](int) { call_.answers[turn].loss += logf(total / fmaxf(generated, best_mass)); });
    }
    if (best_mass > generated)
      return words[team.first(length, [=](int j) { return masses[j] == best_mass; })];
    return team.first(choices, [=](int word) { return logits[word] == best_logit; });
  }

  Crew& crew_;
  const Layout& layout_;
  const float* floats_;
  Tile<kTurns>& tile_;
  Place* places_;
  Call call_;
};

}  // namespace throng::sequicity

// Database look-ups, as ANDs of bit sets.
#pragma once

#include "dialogue/tables.hpp"

namespace throng {

/// The rows presented in a dialogue, in order.
struct ShownRows {
  int16_t rows[kMaxTurns] = {};
  uint8_t count = 0;

  THRONG_HD void add(int row) { rows[count++] = static_cast<int16_t>(row); }
  [[nodiscard]] THRONG_HD int last() const { return count > 0 ? rows[count - 1] : kNoRow; }
};

/// Required values: `values[slot]` for each slot in `slots`.
struct Constraints {
  const ValueId* values;
  uint32_t slots;
};

/// Rows `64 * word` to `64 * word + 63`, with a bit for each that fits.
THRONG_HD uint64_t fitting_rows(const TaskView& task, Constraints wanted, int word) {
  const int left = task.row_count - 64 * word;
  uint64_t rows = left >= 64 ? ~uint64_t{0} : (uint64_t{1} << left) - 1;
  for (uint32_t slots = wanted.slots; slots != 0; slots &= slots - 1) {
    const int slot = lowest_bit(slots);
    rows &= task.row_sets[task.row_set_of[wanted.values[slot] * kMaxSearchSlots + slot] + word];
  }
  return rows;
}

THRONG_HD int count_fitting(const TaskView& task, Constraints wanted) {
  int count = 0;
  for (int word = 0; word < task.row_words(); ++word) count += count_bits(fitting_rows(task, wanted, word));
  return count;
}

/// The first row in file order that fits and has not been shown, or `kNoRow`.
THRONG_HD int first_unshown(const TaskView& task, Constraints wanted, const ShownRows& shown) {
  for (int word = 0; word < task.row_words(); ++word) {
    uint64_t rows = fitting_rows(task, wanted, word);
    for (int i = 0; i < shown.count; ++i) {
      if (shown.rows[i] / 64 == word) rows &= ~(uint64_t{1} << (shown.rows[i] % 64));
    }
    if (rows != 0) return 64 * word + lowest_bit(rows);
  }
  return kNoRow;
}

THRONG_HD SlotSet broken_by(const TaskView& task, Constraints wanted, int row) {
  SlotSet broken = 0;
  for (uint32_t slots = wanted.slots; slots != 0; slots &= slots - 1) {
    const int slot = lowest_bit(slots);
    if (task.cells[row * kMaxSearchSlots + slot] != wanted.values[slot]) broken |= bit(slot);
  }
  return broken;
}

/// A user's goal as it stands, with any second choices that have been taken.
struct Wishes {
  ValueId values[kValueSlots] = {};
  SlotSet slots = 0;
  SlotSet requests = 0;

  static THRONG_HD Wishes of(const Goal& goal) {
    Wishes wishes{.slots = goal.first_slots, .requests = goal.requests};
    for (int slot = 0; slot < kValueSlots; ++slot) wishes.values[slot] = goal.first[slot];
    return wishes;
  }

  THRONG_HD void take_second_choice(const Goal& goal, SlotSet changed) {
    for (uint32_t left = changed; left != 0; left &= left - 1)
      values[lowest_bit(left)] = goal.second[lowest_bit(left)];
    slots |= changed;
  }

  [[nodiscard]] THRONG_HD Constraints constraints() const { return {values, uint32_t{slots} & kSearchSlots}; }
  [[nodiscard]] THRONG_HD ValueId value_of(int slot) const {
    return has_bit(slots, slot) ? values[slot] : kDontCare;
  }
};

}  // namespace throng

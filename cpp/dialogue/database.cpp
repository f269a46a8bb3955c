// Takes the columns that the slots name from a user's table.
#include "data/records.hpp"
#include "dialogue/loading.hpp"

namespace throng {
namespace {

/// Why a cell cannot be a value of the slot; empty if it can.
std::string fault_of(const Slot& slot, const std::string& cell, bool compound) {
  if (!slot.takes_value()) return "";
  if (split_at_spaces(cell).empty()) {
    return slot.role == Role::kName
               ? "is empty: fill it in, or remove the row"
               : "is empty: fill it in, remove the row, or give the slot the role \"request\"";
  }
  if (compound) {
    return fmt::format(
        "holds several values ({:.80}), and a row has one for each search slot: name a part, as in "
        "\"price.single\", or give the slot the role \"request\"",
        cell);
  }
  return slot.sayings(cell).empty() ? fmt::format("must be yes or no, not \"{:.80}\"", cell) : "";
}

}  // namespace

Database Database::read(const Path& path, const Schema& schema, Problems& problems) {
  const std::vector<Slot>& slots = schema.slots();
  Words wanted;
  for (const Slot& slot : slots) {
    if (slot.in_database()) wanted.push_back(slot.column);
  }
  const Records table = Records::read(path, wanted, kMaxRows, problems);
  std::vector<std::optional<size_t>> columns(slots.size());
  bool searchable = true;
  for (size_t i = 0; i < slots.size(); ++i) {
    if (slots[i].in_database() && !problems.attempt([&] { columns[i] = table.column(slots[i].column); }))
      searchable = searchable && !slots[i].takes_value();
  }

  Database database{.rows = {}, .origin = table.origin, .places = {}};
  for (size_t row = 0; row < table.rows.size(); ++row) {
    Words cells(slots.size());
    bool sound = searchable;
    for (size_t i = 0; i < slots.size(); ++i) {
      if (!columns[i]) continue;
      cells[i] = table.rows[row][*columns[i]];
      const std::string fault = fault_of(slots[i], cells[i], table.compound.contains({*columns[i], row}));
      if (fault.empty()) continue;
      problems.error("{}: \"{}\" {}", table.where(row), slots[i].column, fault);
      sound = false;
    }
    if (!sound) continue;
    database.rows.push_back(std::move(cells));
    database.places.push_back(table.place(row));
  }
  return database;
}

}  // namespace throng

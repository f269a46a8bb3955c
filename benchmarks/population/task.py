"""A task's tables, as cpp/bench/task_export.cpp writes them, and the look-ups that the rules share."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .acts import ANSWERS, FIRST_BOOKING_SLOT, VALUE_SLOTS, has
from .keys import at, below

ROWS_PER_WORD = 62  # Row sets stay positive in int64.


def pack_rows(fits: Tensor) -> Tensor:
    """[..., rows] booleans as [..., words] bit sets."""
    words: Tensor = F.pad(fits.long(), (0, -fits.shape[-1] % ROWS_PER_WORD)).unflatten(
        -1, (-1, ROWS_PER_WORD)
    )
    return (words << torch.arange(ROWS_PER_WORD, device=fits.device)).sum(-1)


class Task:
    def __init__(self, tensors: dict[str, Tensor], settings: dict[str, float], device: str) -> None:
        self.device = device
        self.tables = {
            name.removeprefix("task."): (tensor if tensor.is_floating_point() else tensor.long()).to(device)
            for name, tensor in tensors.items()
            if name.startswith("task.")
        }
        self.search_slots = int(settings["search_slots"])
        self.request_slots = int(settings["request_slots"])
        self.booking_slots = int(settings["booking_slots"])
        self.tracked_width = int(settings["tracked_width"])
        self.time_slot = int(settings["time_slot"])
        self.max_turns = int(settings["max_turns"])
        self.booking_rate = settings["booking_rate"]
        self.name_slot = self.search_slots - 1
        self.askable = (1 << self.name_slot) - 1
        self.bookable = ((1 << self.booking_slots) - 1) << FIRST_BOOKING_SLOT

        self.slots = self.arange(VALUE_SLOTS)
        self.answers = torch.tensor(ANSWERS, device=device)
        members = has(self.arange(1 << VALUE_SLOTS)[:, None], self.slots)
        self.set_size = members.sum(1)
        # [set, rank]: the set's member of that rank, as a set; empty if there is none.
        is_nth = members[:, None] & (members.cumsum(1)[:, None] == self.slots[:, None] + 1)
        self.nth_member = self.as_set(is_nth)

        self.cells = self.tables["cells"][:, : self.search_slots]
        self.rows = len(self.cells)
        # [slot, value]: the rows with that value. Value 0 stands for no constraint.
        values = self.arange(len(self.tables["values"]))[:, None]
        self.rows_with = pack_rows((self.cells.T[:, None] == values) | (values == 0))
        # [row + 1]: the set of that row alone. Row -1 is no row.
        self.only_row = pack_rows(self.arange(self.rows + 1)[:, None] - 1 == self.arange(self.rows))
        self.word_starts = self.arange(self.only_row.shape[1]) * ROWS_PER_WORD

    def arange(self, count: int) -> Tensor:
        return torch.arange(count, device=self.device)

    def zeros(self, *shape: int) -> Tensor:
        return torch.zeros(shape, dtype=torch.long, device=self.device)

    def members(self, sets: Tensor) -> Tensor:
        return has(sets[:, None], self.slots)

    def as_set(self, members: Tensor) -> Tensor:
        return (members.long() << self.slots[: members.shape[-1]]).sum(-1)

    def pick(self, sets: Tensor, key: Tensor) -> Tensor:
        """One member of each set, as a set."""
        return self.nth_member[sets, below(key, self.set_size[sets])]

    def random_subset(self, sets: Tensor, most: int, key: Tensor) -> Tensor:
        size = 1 + below(at(key, 0), self.set_size[sets])
        subset = torch.zeros_like(sets)
        for left in range(most, 0, -1):
            subset = subset | self.pick(sets & ~subset, at(key, left)) * (left <= size)
        return subset

    def fitting_rows(self, values: Tensor, slots: Tensor) -> Tensor:
        wanted = values * self.members(slots)
        rows = self.rows_with[0][wanted[:, 0]]
        for slot in range(1, self.search_slots):
            rows = rows & self.rows_with[slot][wanted[:, slot]]
        return rows

    def first_row(self, rows: Tensor) -> Tensor:
        """The lowest row of each set, or -1. The exponent of a power of two is its bit's position."""
        position = ((rows & -rows).float().view(torch.int32) >> 23) - 127 + self.word_starts
        first = torch.where(rows != 0, position, self.rows).amin(1)
        return torch.where(first < self.rows, first, -1)

"""From the users' acts to their words, as in cpp/dialogue/speech.hpp.

The utterances of all live dialogues are laid end to end with a separator after each, so no work goes to
padding or to dialogues that have ended.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from .acts import FIRST_BOOKING_SLOT, SYSTEM_ACTS, USER_ACTS, VALUE_SLOTS, System, User, has, is_one_of
from .keys import at, uniform
from .system import SystemTurn
from .task import Task
from .user import AgendaUser


def expand(first: Tensor, count: Tensor, positions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Lays ranges end to end. For each position: its range, its index, and whether it is before the end."""
    ends = count.cumsum(0)
    owner = torch.searchsorted(ends, positions, right=True).clamp(max=len(ends) - 1)
    inside = positions < ends[-1]
    return owner, ((first + count - ends)[owner] + positions) * inside, inside


class Speech:
    def __init__(self, task: Task, lanes: int) -> None:
        tables = task.tables
        self.task = task
        self.separator = len(tables["tokens"])
        self.pieces = F.pad(tables["pieces"], (0, 1), value=self.separator)
        # Two more sentences follow the task's: the separator, and an empty one.
        extra = torch.tensor([[len(self.pieces) - 1, 1, 0], [0, 0, 0]], device=task.device)
        self.sentences = torch.cat([tables["sentences"], extra])
        self.full_stop, self.silence = len(self.sentences) - 2, len(self.sentences) - 1
        self.values = tables["values"]
        # [sentence, slot]: how many placeholders it has.
        before = F.pad((self.pieces[:, None] == -1 - task.slots).cumsum(0), (0, 0, 1, 0))
        self.uses = before[self.sentences[:, :2].sum(1)] - before[self.sentences[:, 0]]
        most_candidates = max(tables["choices"][:, 1].max(), tables["indifference"][..., 1].max())
        self.ranks = task.arange(int(most_candidates))

        self.speaker = task.zeros(lanes)
        self.message = task.zeros(lanes, 3)
        self.wishes = task.zeros(lanes, VALUE_SLOTS)
        self.cues = task.zeros(lanes, task.request_slots).bool()

    def choose(self, user: AgendaUser, heard: SystemTurn, live: Tensor, key: Tensor) -> Tensor:
        """Picks the next utterances, and returns how many positions they need."""
        task, tables = self.task, self.task.tables
        indifferent = (user.slots & ~user.wished) * (live & (user.act == User.INFORM))
        clauses = tables["indifference"][
            self.speaker, task.set_size[(indifferent & -indifferent) - 1] * (indifferent != 0)
        ]
        has_clause = (indifferent != 0) & (clauses[:, 1] > 0)
        slots = torch.where(has_clause, user.slots & user.wished, user.slots)
        slots = torch.where(
            is_one_of(user.act, User.RESERVE, User.CHANGE_RESERVATION), slots >> FIRST_BOOKING_SLOT, slots
        )
        menu = tables["menus"][
            tables["first_menu"][self.speaker] + self._sentence_of(heard) * USER_ACTS + user.act
        ]
        parts = (
            torch.where(live, self._draw(tables["choices"][(menu + slots) * live], at(key, 0)), self.silence),
            torch.where(has_clause, self._draw(clauses, at(key, 1)), self.silence),
            torch.where(live, self.full_stop, self.silence),
        )
        message, wishes = torch.stack(parts, 1), user.wishes()
        sentences, values, uses = self.sentences[message], self.values[wishes], self.uses[message].sum(1)
        cue_sets = torch.cat([sentences[..., 2], values[..., 2] * (uses > 0)], 1)
        self.message.copy_(message)
        self.wishes.copy_(wishes)
        self.cues.copy_(has(cue_sets[..., None], task.slots[: task.request_slots]).any(1))
        return sentences[..., 1].sum() + (uses * (values[..., 1] - 1).clamp(min=0)).sum()

    def speak(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        """The token and the lane at each position. Spare positions are separators, spread over the lanes."""
        first, count, _ = self.sentences[self.message.flatten()].unbind(1)
        part, index, inside = expand(first, count, positions)
        lane, piece = part // 3, self.pieces[index]
        value = self.values[self.wishes[lane, (-1 - piece).clamp(min=0)]]
        first, count = torch.where(piece < 0, value[:, 0], index), torch.where(piece < 0, value[:, 1], 1)
        source, index, inside = expand(first, count * inside, positions)
        tokens = torch.where(inside, self.pieces[index], self.separator)
        return tokens, torch.where(inside, lane[source], positions % len(self.message))

    def _sentence_of(self, turn: SystemTurn) -> Tensor:
        booking_questions = SYSTEM_ACTS + (1 << FIRST_BOOKING_SLOT)
        about_rows = booking_questions + (1 << (VALUE_SLOTS - FIRST_BOOKING_SLOT))
        number = turn.act
        for act, its_number in (
            (System.ASK, SYSTEM_ACTS + turn.asked),
            (System.ASK_BOOKING, booking_questions + (turn.asked >> FIRST_BOOKING_SLOT)),
            (System.PRESENT, about_rows + turn.row),
            (System.PROVIDE, about_rows + self.task.rows + turn.row),
        ):
            number = torch.where(turn.act == act, its_number, number)
        return number

    def _draw(self, ranges: Tensor, key: Tensor) -> Tensor:
        first, count = ranges[:, :1], ranges[:, 1:]
        considered = self.ranks < count - 1
        cumulative = self.task.tables["cumulative"][(first + self.ranks) * considered]
        return self.task.tables["candidates"][
            first[:, 0] + (considered & (uniform(key)[:, None] >= cumulative)).sum(1)
        ]

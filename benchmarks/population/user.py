"""The agenda user and its judge, as in cpp/dialogue/agenda.hpp."""

import torch
from torch import Tensor

from .acts import DONT_CARE, SEARCH_SLOTS, VALUE_SLOTS, Draw, System, User, has, is_one_of, set_of
from .keys import at, below, uniform
from .system import SystemTurn
from .task import Task

RESULTS, INFO, BOOKINGS = range(3)


class AgendaUser:
    def __init__(self, task: Task, lanes: int) -> None:
        self.task = task
        self.values, self.second = task.zeros(lanes, VALUE_SLOTS), task.zeros(lanes, VALUE_SLOTS)
        self.wished, self.requests, self.fallbacks = (task.zeros(lanes) for _ in range(3))
        self.act, self.slots, self.voiced, self.said, self.heard = (task.zeros(lanes) for _ in range(5))
        self.checks, self.failures = task.zeros(lanes, 3), task.zeros(lanes, 3)

    def start(self, key: Tensor) -> None:
        goals = self.task.tables["goals"]
        goal = goals[below(at(key, Draw.GOAL), len(goals))]
        self.values.copy_(goal[:, :VALUE_SLOTS])
        self.second.copy_(goal[:, VALUE_SLOTS : 2 * VALUE_SLOTS])
        for column, tensor in enumerate((self.wished, self.fallbacks, self.requests)):
            tensor.copy_(goal[:, 2 * VALUE_SLOTS + column])
        for tensor in (self.voiced, self.said, self.heard, self.checks, self.failures):
            tensor.zero_()
        opening = self.task.random_subset(
            self.wished & SEARCH_SLOTS, self.task.search_slots, at(key, Draw.SUBSET)
        )
        self._say(torch.full_like(opening, User.INFORM), opening)

    def wishes(self) -> Tensor:
        return torch.where(self.task.members(self.wished), self.values, DONT_CARE)

    def hear(self, system: SystemTurn, shown: Tensor, key: Tensor) -> None:
        task = self.task
        broken = task.as_set(task.cells[system.row] != self.values[:, : task.search_slots]) & self.wished
        booking_voiced = task.bookable & ~self.voiced == 0
        self._check(system.act, shown, broken, booking_voiced)

        fits = (system.act == System.PRESENT) & (broken == 0)
        browses = fits & ~has(self.wished, task.name_slot) & ~has(self.said, User.ANYTHING_ELSE)
        browses = browses & (uniform(at(key, Draw.ANYTHING_ELSE)) < 0.5)
        proceeds = (fits & ~browses) | (system.act == System.NO_OTHER)
        some_booking = task.random_subset(
            torch.full_like(key, task.bookable), task.booking_slots, at(key, Draw.SUBSET)
        )
        no_match, full = system.act == System.NO_MATCH, system.act == System.FULL
        changed = self.fallbacks & (no_match * SEARCH_SLOTS | full * task.bookable)
        replies = (
            (system.act == System.ASK, User.INFORM, system.asked),
            ((system.act == System.PRESENT) & ~fits, User.INFORM, broken),
            (browses, User.ANYTHING_ELSE, torch.zeros_like(key)),
            (proceeds & (self.requests != 0), User.ASK_INFO, self.requests),
            (proceeds & (self.requests == 0), User.RESERVE, some_booking),
            ((system.act == System.ASK_BOOKING) & ~booking_voiced, User.RESERVE, system.asked),
            (no_match & (changed != 0), User.CHANGE, changed),
            (full & (changed != 0), User.CHANGE_RESERVATION, changed),
        )
        act, slots = torch.full_like(key, User.GOODBYE), torch.zeros_like(key)
        for applies, reply, its_slots in replies:
            act, slots = torch.where(applies, reply, act), torch.where(applies, its_slots, slots)

        self.values.copy_(torch.where(task.members(changed), self.second, self.values))
        self.wished.bitwise_or_(changed)
        self.fallbacks.bitwise_and_(~changed)
        self.heard.copy_(system.act)
        self._say(act, slots)

    def satisfied(self) -> Tensor:
        clean = (self.checks > 0) & (self.failures == 0)
        changed_mind = self.said & set_of(User.CHANGE, User.ANYTHING_ELSE) != 0
        return (
            torch.where(changed_mind, self.checks[:, RESULTS] >= 2, clean[:, RESULTS])
            & (~has(self.said, User.ASK_INFO) | clean[:, INFO])
            & (~has(self.said, User.RESERVE) | clean[:, BOOKINGS])
        )

    def _say(self, act: Tensor, slots: Tensor) -> None:
        self.act.copy_(act)
        self.slots.copy_(slots)
        self.said.bitwise_or_(1 << act)
        self.voiced.bitwise_or_(slots * is_one_of(act, User.INFORM, User.RESERVE))

    def _check(self, act: Tensor, shown: Tensor, broken: Tensor, booking_voiced: Tensor) -> None:
        task = self.task
        fitting = task.fitting_rows(self.values, self.wished)
        voiced = self.wished & self.voiced & SEARCH_SLOTS
        one_fits = ((fitting != 0).sum(1) == 1) & (fitting & (fitting - 1) == 0).all(1)
        passed = (
            (act == System.PRESENT) & (voiced != 0) & (broken & voiced == 0)
            | (act == System.NO_MATCH) & (fitting & ~shown == 0).all(1)
            | (act == System.NO_OTHER) & (self.heard == System.PRESENT) & one_fits
            | (act == System.PROVIDE) & (shown != 0).any(1)
            | (act == System.ASK_BOOKING) & ~booking_voiced
            | is_one_of(act, System.BOOKED, System.FULL) & booking_voiced
        )
        logs = (
            is_one_of(act, System.PRESENT, System.NO_MATCH, System.NO_OTHER),
            act == System.PROVIDE,
            is_one_of(act, System.ASK_BOOKING, System.BOOKED, System.FULL),
        )
        logged = torch.stack(logs, 1)
        self.checks.add_(logged)
        self.failures.add_(logged & ~passed[:, None])

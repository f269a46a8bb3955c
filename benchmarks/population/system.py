"""The tracker of cpp/dialogue/tracker.hpp. Its state is updated in place, as CUDA graphs need."""

from typing import NamedTuple

import torch
from torch import Tensor

from .acts import (
    ACTIONS,
    DONT_CARE,
    FIRST_BOOKING_SLOT,
    SEARCH_SLOTS,
    SYSTEM_ACTS,
    USER_ACTS,
    VALUE_SLOTS,
    Action,
    Draw,
    System,
    User,
    has,
    set_of,
)
from .keys import at, uniform
from .task import Task


class SystemTurn(NamedTuple):
    act: Tensor
    asked: Tensor
    row: Tensor


class Tracker:
    def __init__(self, task: Task, lanes: int) -> None:
        self.task = task
        self.asked, self.filled, self.shown_since_change, self.anything_else = (
            task.zeros(lanes) for _ in range(4)
        )
        self.last_row, self.last_action = task.zeros(lanes), task.zeros(lanes)
        self.latest, self.entries = task.zeros(lanes, VALUE_SLOTS), task.zeros(lanes, VALUE_SLOTS)
        self.requested = task.zeros(lanes, task.request_slots)
        self.times = task.zeros(lanes, SYSTEM_ACTS)
        self.shown = task.zeros(lanes, len(task.word_starts))

    def start(self) -> None:
        counts = (self.shown_since_change, self.anything_else, self.entries, self.requested, self.times)
        for tensor in (self.asked, self.filled, self.latest, self.shown, *counts):
            tensor.zero_()
        self.last_row.fill_(-1)
        self.last_action.fill_(-1)

    def trusts_classifier(self) -> Tensor:
        return self.last_row >= 0

    def hear(self, predicted: Tensor, mentions: Tensor, cues: Tensor) -> Tensor:
        """`mentions` is [lane, slot], with -1 for none. Returns the act that the system takes it to be."""
        task = self.task
        act = torch.where(self.trusts_classifier(), predicted, User.INFORM)
        mentioned = mentions >= 0
        heard = mentioned | task.members(self.asked & ~(self.filled & SEARCH_SLOTS))
        self.latest.copy_(torch.where(mentioned, mentions, torch.where(heard, DONT_CARE, self.latest)))
        self.entries.add_(heard)
        self.filled.bitwise_or_(task.as_set(heard))
        self.requested.add_(cues & (act == User.ASK_INFO)[:, None])
        self.shown_since_change.mul_(act != User.CHANGE)
        self.anything_else.add_(act == User.ANYTHING_ELSE)
        return act

    def describe(self, heard: Tensor) -> Tensor:
        """The state vector up to the word counts."""
        task, times = self.task, self.times
        events = (
            times[:, System.PRESENT],
            self.shown_since_change,
            times[:, System.NO_MATCH],
            times[:, System.NO_OTHER],
            self.anything_else,
            times[:, System.BOOKED],
            times[:, System.FULL],
        )
        parts = (
            heard[:, None] == task.slots[:USER_ACTS],
            self.entries[:, : task.search_slots],
            self.requested,
            self.entries[:, FIRST_BOOKING_SLOT : FIRST_BOOKING_SLOT + task.booking_slots],
            self.last_action[:, None] == task.slots[:ACTIONS],
            times[:, System.PROVIDE, None].expand(-1, task.request_slots),
            torch.stack(events, 1),
        )
        return torch.cat(parts, 1)

    def allowed(self) -> Tensor:
        task = self.task
        actions = (
            set_of(Action.ASK, Action.QUERY)
            | self.trusts_classifier() * set_of(Action.PROVIDE, Action.ASK_BOOKING)
            | (task.bookable & ~self.filled == 0) * set_of(Action.BOOK)
        )
        if task.booking_slots == 0:
            actions = actions & ~set_of(Action.BOOK, Action.ASK_BOOKING)
        return torch.where(self.filled & SEARCH_SLOTS == 0, set_of(Action.ASK), actions)

    def act(self, action: Tensor, key: Tensor) -> SystemTurn:
        task = self.task
        topic = (action == Action.ASK) * task.askable | (action == Action.ASK_BOOKING) * task.bookable
        missing = topic & ~self.filled
        asked = torch.where(missing != 0, missing, task.pick(topic, at(key, Draw.SLOT_ASKED)))

        constrained = task.as_set(self.latest > DONT_CARE) & task.askable
        constrained = torch.where(has(self.filled, task.name_slot), 1 << task.name_slot, constrained)
        found = task.first_row(task.fitting_rows(self.latest, constrained) & ~self.shown)
        nothing = torch.where(self.anything_else > 0, System.NO_OTHER, System.NO_MATCH)
        booked = uniform(at(key, Draw.BOOKING)) < task.booking_rate

        act = torch.where(action == Action.ASK, System.ASK, System.GOODBYE)
        act = torch.where(action == Action.QUERY, torch.where(found >= 0, System.PRESENT, nothing), act)
        act = torch.where(action == Action.PROVIDE, System.PROVIDE, act)
        act = torch.where(action == Action.BOOK, torch.where(booked, System.BOOKED, System.FULL), act)
        act = torch.where(action == Action.ASK_BOOKING, System.ASK_BOOKING, act)

        presents = act == System.PRESENT
        row = torch.where(presents, found, self.last_row)
        self.last_row.copy_(row)
        self.shown.bitwise_or_(task.only_row[row + 1])
        self.shown_since_change.add_(presents)
        self.times.add_(act[:, None] == task.slots[:SYSTEM_ACTS])
        self.asked.copy_(asked)
        self.last_action.copy_(action)
        return SystemTurn(act, asked, row.clamp(min=0))

"""A batch of dialogues for every run, advanced a turn at a time. A lane is one dialogue of one run."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .acts import ACTIONS, VALUE_SLOTS, Draw, System, User, has
from .extraction import Extractor
from .graphs import Graphs, bucket
from .keys import at, uniform
from .policy import Policy
from .speech import Speech
from .system import SystemTurn, Tracker
from .task import Task
from .understanding import Understanding
from .user import AgendaUser

Fuse = Callable[[Callable[..., Any]], Callable[..., Any]]
TURN_REWARD = -0.1


class Steps(NamedTuple):
    """[turn, lane] in a roll-out, and [run, step] in a minibatch."""

    states: Tensor
    taken: Tensor
    heard: Tensor
    allowed: Tensor
    actions: Tensor
    log_probabilities: Tensor
    values: Tensor
    rewards: Tensor


class Rollout:
    def __init__(
        self, task: Task, policy: Policy, understanding: Understanding, graphs: Graphs, fuse: Fuse
    ) -> None:
        self.task, self.policy, self.understanding, self.graphs = task, policy, understanding, graphs
        self.runs, lanes = len(policy.rounded), len(understanding.waiting)
        self.user, self.tracker = AgendaUser(task, lanes), Tracker(task, lanes)
        self.speech, self.extractor = Speech(task, lanes), Extractor(task)
        self.keys, self.mentions = task.zeros(lanes), task.zeros(lanes, VALUE_SLOTS)
        self.live = task.zeros(lanes).bool()
        self.turn, self.positions_needed = task.zeros(), task.zeros()

        def per_turn(dtype: torch.dtype, *shape: int) -> Tensor:
            return torch.zeros(task.max_turns, lanes, *shape, dtype=dtype, device=task.device)

        kinds = (torch.bool, *[torch.long] * 3, *[torch.float32] * 3)
        self.steps = Steps(per_turn(policy.dtype, policy.width), *map(per_turn, kinds))
        self.fused_start = fuse(self._start)
        self.fused_listen = fuse(self._listen)
        self.fused_respond = fuse(self._respond)

    @torch.no_grad()
    def play(self, keys: Tensor, speakers: Tensor, greedy: bool) -> None:
        """Fills `steps`. The host waits twice a turn: for the text's length and for the cache's misses."""
        self.keys.copy_(keys.flatten())
        self.speech.speaker.copy_(speakers.flatten())
        self.graphs.run("start", self.fused_start)
        for turn in range(self.task.max_turns):
            needed = int(self.positions_needed)
            if needed == 0:
                return
            self._play_turn(turn, bucket(needed), greedy)

    def _play_turn(self, turn: int, positions: int, greedy: bool) -> None:
        step = Steps(*(field[turn] for field in self.steps))
        self.graphs.run(
            ("listen", turn, positions), lambda: self.fused_listen(step.states, self.task.arange(positions))
        )
        self.understanding.serve()
        self.graphs.run(("respond", turn, greedy), lambda: self.fused_respond(step, greedy))

    def _start(self) -> None:
        self.turn.zero_()
        self.steps.taken.zero_()
        self.live.fill_(True)
        key = at(self.keys, 0)
        self.user.start(key)
        self.tracker.start()
        nothing = torch.zeros_like(key)
        self._choose_words(SystemTurn(nothing + System.START, nothing, nothing), key)

    def _choose_words(self, heard: SystemTurn, key: Tensor) -> None:
        self.positions_needed.copy_(self.speech.choose(self.user, heard, self.live, at(key, Draw.SENTENCE)))

    def _listen(self, states: Tensor, positions: Tensor) -> None:
        spoken, lane = self.speech.speak(positions)
        tokens, slots, values = self.extractor(spoken, positions)
        # A value has 16 bits. With its position above them, the greatest is the last.
        last = self.mentions.new_full((len(states) * (VALUE_SLOTS + 1),), -1)
        last = last.scatter_reduce(
            0, lane * (VALUE_SLOTS + 1) + slots, positions << 16 | values.clamp(min=0), "amax"
        )
        last = last.view(-1, VALUE_SLOTS + 1)[:, :VALUE_SLOTS]
        self.mentions.copy_(torch.where(last < 0, -1, last & 0xFFFF))

        word = self.extractor.state_word[tokens]
        cells = lane * self.policy.width + self.policy.word_column[word.clamp(min=0)]
        states.zero_().view(-1).scatter_add_(0, cells, (word >= 0).to(states.dtype))
        self.understanding.look_up(
            self.extractor.classifier_word[tokens], lane, self.live, self.tracker.trusts_classifier()
        )

    def _respond(self, step: Steps, greedy: bool) -> None:
        task, user, tracker, live = self.task, self.user, self.tracker, self.live.clone()
        heard = tracker.hear(self.understanding.predicted, self.mentions, self.speech.cues)
        step.states[:, 0].fill_(1)
        step.states[:, 1 : self.policy.first_word] = tracker.describe(heard)
        allowed = tracker.allowed()
        by_run = (self.runs, -1)
        log_policy, values = self.policy(
            step.states.unflatten(0, by_run), allowed.view(by_run), self.policy.rounded
        )
        log_policy = log_policy.view(-1, ACTIONS)
        key = at(self.keys, self.turn)
        actions = log_policy.argmax(1) if greedy else self._sample(log_policy, allowed, at(key, Draw.ACTION))

        system = tracker.act(actions, key)
        answered = has(task.answers[user.act], system.act)
        self.turn.add_(1)
        key = at(self.keys, self.turn)
        user.hear(system, tracker.shown, key)
        leaves = user.act == User.GOODBYE
        ended = ~answered | leaves | (self.turn == task.max_turns)
        rewards = torch.where(
            ended, torch.where(answered & leaves & user.satisfied(), 1.0, -1.0), TURN_REWARD
        )
        self.live.copy_(live & ~ended)
        self._choose_words(system, key)

        chosen = log_policy.gather(1, actions[:, None])[:, 0]
        for field, value in zip(
            step[1:], (live, heard, allowed, actions, chosen, values.flatten(), rewards), strict=True
        ):
            field.copy_(value)

    def _sample(self, log_policy: Tensor, allowed: Tensor, key: Tensor) -> Tensor:
        probabilities, actions = log_policy.exp(), self.policy.actions
        reached = uniform(key)[:, None] + probabilities >= probabilities.cumsum(1)
        lowest = (allowed & -allowed)[:, None] == 1 << actions
        return (actions * (lowest | reached & has(allowed[:, None], actions))).amax(1)

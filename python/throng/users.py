"""Simulated users written in Python."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from throng import _core
from throng._arguments import PathLike

Reply = str | tuple[str, str] | None
"""A sentence with placeholders, or an act and such a sentence. `None` fails the dialogue."""


@dataclass(frozen=True, slots=True)
class Prompt:
    """One dialogue in which it is the user's turn. Slots map to the placeholders of their values."""

    constraints: dict[str, str]
    booking: dict[str, str]
    second_choices: list[str]
    """The slots that take another value after "no match" or a failed booking."""
    requests: list[str]
    history: list[str]
    """What the user and the system have said in turn, with values. It is empty at the opening."""
    system_act: str
    asked: dict[str, str]
    """The slots that the system has just asked for."""
    seed: int
    """For the user's own draws. It is fixed by the run's seed, the dialogue and the turn."""


@dataclass(frozen=True)
class User:
    """A user for a search-and-book task. `respond` gets all its waiting dialogues at once."""

    name: str
    respond: Callable[[list[Prompt]], Iterable[Reply]]
    gives_acts: bool = False
    version: str = ""
    """A run does not resume with a user of another version."""

    def _answer(self, rows: list[Any]) -> Iterable[Reply]:
        return self.respond(
            [
                Prompt(dict(constraints), dict(booking), second, requests, history, act, dict(asked), seed)
                for constraints, booking, second, requests, history, act, asked, seed in rows
            ]
        )


Users = Sequence[PathLike | User]


def split_users(users: Users | User) -> tuple[list[str], list[_core.User]]:
    """The names of all, and those that are written in Python."""
    listed = [users] if isinstance(users, str | User) else list(users)
    return (
        [user.name if isinstance(user, User) else os.fspath(user) for user in listed],
        [_core.User(u.name, u._answer, u.gives_acts, u.version) for u in listed if isinstance(u, User)],
    )

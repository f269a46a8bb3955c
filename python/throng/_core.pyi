from collections.abc import Callable, Sequence
import os
import pathlib
from typing import Any


class Error(RuntimeError):
    """A failure that the caller can act on. The message names its cause."""

class User:
    def __init__(self, name: str, respond: Callable, gives_acts: bool, version: str) -> None: ...

class TaskChoice:
    def __init__(self, task: str | os.PathLike, users: Sequence[str], outside_users: Sequence[User], data: str | os.PathLike | None, classifier: str | os.PathLike | None, models: str | os.PathLike | None) -> None: ...

def version() -> str: ...

def shipped_folder() -> pathlib.Path:
    """The folder of the configs, tasks and baselines that come with Throng."""

def run(config: str | os.PathLike, overrides: Sequence[str], out: str | os.PathLike, resume: bool, users: Sequence[User], data: str | os.PathLike | None, device: str) -> str: ...

def evaluate(choice: TaskChoice, policy: object, dialogues: int, seed: int, goals: str, transcribe: bool, language: bool, convlab_faults: bool, hearing: str, dtype: str, arrays: str, batch: int, device: str) -> tuple[str, list[str]]: ...

def score(predictions: str | os.PathLike, scorer: str, split: str, gold_state: bool, correct_times: bool, states: str | os.PathLike | None, references: str | os.PathLike | None, corpus: str | os.PathLike | None, split_files: Sequence[str | os.PathLike], data: str | os.PathLike | None) -> str: ...

def bleu(hypotheses: Sequence[str], references: Sequence[str]) -> float:
    """
    SacreBLEU's default corpus BLEU, from 0 to 100, with one reference for each hypothesis.
    """

class Verdict:
    @property
    def is_best(self) -> bool:
        """The weights just tested are the ones to keep."""

    @property
    def reset(self) -> bool:
        """The learner should empty its replay and explore again."""

    @property
    def moved_on(self) -> bool:
        """The sequential strategy has finished with a user."""

class Bandit:
    def __init__(self, users: Sequence[str], strategy: str, settings: Sequence[str]) -> None: ...

    def observe(self, success: Sequence[float], played: Sequence[int]) -> Verdict: ...

    def probabilities(self) -> list[float]: ...

    def state(self) -> str: ...

    def restore(self, state: str) -> None: ...

class Spaces:
    @property
    def observations(self) -> int: ...

    @property
    def highest_observation(self) -> float: ...

    @property
    def actions(self) -> list[str]: ...

    @property
    def several_actions(self) -> bool: ...

    @property
    def users(self) -> list[str]: ...

class Environments:
    def __init__(self, choice: TaskChoice, settings: Sequence[str], count: int, same_step: bool, arrays: str, device: str) -> None: ...

    def reset(self, seed: int) -> tuple[Any, ...]: ...

    def step(self, actions: object) -> tuple[Any, ...]: ...

    @property
    def spaces(self) -> Spaces: ...

    @property
    def device(self) -> str: ...

    @property
    def shares(self) -> list[float]: ...

    @shares.setter
    def shares(self, arg: Sequence[float], /) -> None: ...

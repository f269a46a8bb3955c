"""Trains task-oriented dialogue systems against crowds of simulated users."""

from throng import _core
from throng._core import Error, Verdict, bleu, shipped_folder
from throng.bandit import Bandit
from throng.commands import Policy, evaluate, run, score
from throng.environments import VectorEnv
from throng.users import Prompt, Reply, User

__version__ = _core.version()
__all__ = [
    "Bandit",
    "Error",
    "Policy",
    "Prompt",
    "Reply",
    "User",
    "VectorEnv",
    "Verdict",
    "bleu",
    "evaluate",
    "run",
    "score",
    "shipped_folder",
]

"""MUST's choice of the next user, for any learner."""

from collections.abc import Mapping, Sequence

from throng import _core
from throng._arguments import assignments, in_order


class Bandit:
    """A distribution over users that leans towards those with whom the policy does worst.

    `strategy` is one of a config's `strategies`, and `settings` are the keys of its `[bandit]`.
    """

    def __init__(self, users: Sequence[str], strategy: str = "adaptive", **settings: float) -> None:
        self._engine = _core.Bandit(users, strategy, list(assignments(settings)))
        self.users = list(users)

    @property
    def probabilities(self) -> dict[str, float]:
        return dict(zip(self.users, self._engine.probabilities(), strict=True))

    def observe(
        self, success: Mapping[str, float] | Sequence[float], played: Mapping[str, int] | Sequence[int]
    ) -> _core.Verdict:
        """Takes each user's success in a test, in percent, and its training dialogues since the last test."""
        return self._engine.observe(in_order(success, self.users), in_order(played, self.users))

    def state(self) -> str:
        """JSON for a checkpoint."""
        return self._engine.state()

    def restore(self, state: str) -> None:
        self._engine.restore(state)

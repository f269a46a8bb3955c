"""The tasks as Gymnasium vector environments."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from throng import _core
from throng._arguments import Arrays, Device, PathLike, Settings, assignments, in_order
from throng.users import Users, split_users

Info = dict[str, Any]


class VectorEnv(gymnasium.vector.VectorEnv[Any, Any, Any]):
    """`num_envs` dialogues in which the caller is the system.

    Each call returns new `arrays` over the engine's memory, which later steps leave alone.
    """

    def __init__(
        self,
        task: PathLike = "restaurant",
        num_envs: int = 1,
        users: Users = (),
        settings: Settings | None = None,
        *,
        arrays: Arrays = "numpy",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        classifier: PathLike | None = None,
        models: PathLike | None = None,
        device: Device = "auto",
        data: PathLike | None = None,
    ) -> None:
        mode = AutoresetMode(autoreset_mode)
        if mode is AutoresetMode.DISABLED:
            raise ValueError("autoreset_mode must be NEXT_STEP or SAME_STEP")
        choice = _core.TaskChoice(task, *split_users(users), data, classifier, models)
        self._open: _core.Environments | None = _core.Environments(
            choice, list(assignments(settings)), num_envs, mode is AutoresetMode.SAME_STEP, arrays, device
        )
        sizes = self._engine.spaces
        self.num_envs = num_envs
        self.metadata = {"autoreset_mode": mode}
        self.device = cast(Device, self._engine.device)
        self.users = sizes.users
        self.action_names = sizes.actions
        self.single_observation_space = spaces.Box(
            0, sizes.highest_observation, (sizes.observations,), np.float32
        )
        choices = len(sizes.actions)
        self.single_action_space = (
            spaces.MultiBinary(choices) if sizes.several_actions else spaces.Discrete(choices)
        )

    # The bounds of a batch take more memory than its observations, so they are made only on request.
    @cached_property
    def observation_space(self) -> gymnasium.Space[Any]:  # type: ignore[override]
        return batch_space(self.single_observation_space, self.num_envs)

    @cached_property
    def action_space(self) -> gymnasium.Space[Any]:  # type: ignore[override]
        return batch_space(self.single_action_space, self.num_envs)

    @property
    def _engine(self) -> _core.Environments:
        if self._open is None:
            raise _core.Error("the environments are closed")
        return self._open

    @property
    def user_probabilities(self) -> dict[str, float]:
        """Each user's chance in the dialogues that open from now on. It can be set, in any proportion."""
        return dict(zip(self.users, self._engine.shares, strict=True))

    @user_probabilities.setter
    def user_probabilities(self, shares: Mapping[str, float] | Sequence[float]) -> None:
        self._engine.shares = in_order(shares, self.users)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        if options:
            raise ValueError(f"reset takes no options, and was given {', '.join(options)}")
        super().reset(seed=seed)
        drawn = int(self.np_random.integers(2**63)) if seed is None else seed
        observations, masks, users = self._engine.reset(drawn)
        return observations, {"action_mask": masks, "user": users}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:  # noqa: ANN401
        observations, rewards, terminated, truncated, masks, users, success, strict = self._engine.step(
            actions
        )
        info = {"action_mask": masks, "user": users, "success": success, "strict_success": strict}
        return observations, rewards, terminated, truncated, info

    def close_extras(self, **kwargs: object) -> None:
        self._open = None


for _name, _task in {"Restaurant": "restaurant", "MultiWOZ": "multiwoz", "Sample": "sample"}.items():
    gymnasium.register(f"throng/{_name}-v0", vector_entry_point="throng:VectorEnv", kwargs={"task": _task})

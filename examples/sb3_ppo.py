"""Trains Stable-Baselines3's masked PPO on Throng's environments. It needs `pip install sb3-contrib`."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

import throng


class Adapter(VecEnv):
    """Stable-Baselines3 has a vector interface of its own, older than Gymnasium's."""

    def __init__(self, envs: throng.VectorEnv) -> None:
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> np.ndarray:
        observations, self.info = self.envs.reset(seed=self._seeds[0])
        self._reset_seeds()
        return np.asarray(observations)

    def step_async(self, actions: np.ndarray) -> None:
        self.actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, _, self.info = self.envs.step(self.actions)
        return observations, rewards, terminated, [{} for _ in rewards]

    def env_method(self, method_name: str, *args: object, **kwargs: object) -> list[Any]:
        return list(self.info[{"action_masks": "action_mask"}[method_name]])

    def get_attr(self, attr_name: str, indices: object = None) -> list[Any]:
        return [getattr(self.envs, attr_name, None)] * self.num_envs

    def set_attr(self, attr_name: str, value: object, indices: object = None) -> None:
        setattr(self.envs, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: object = None) -> list[bool]:
        return [False] * self.num_envs

    def close(self) -> None:
        self.envs.close()


envs = Adapter(throng.VectorEnv("sample", num_envs=256, autoreset_mode=AutoresetMode.SAME_STEP))
model = MaskablePPO(
    "MlpPolicy",
    envs,
    learning_rate=3e-3,
    n_steps=16,
    batch_size=1024,
    n_epochs=4,
    ent_coef=0.1,
    gamma=1,
    seed=0,
)
model.learn(120_000)

scores = throng.evaluate(
    lambda observations, masks: model.predict(observations, action_masks=masks, deterministic=True)[0],
    "sample",
)
print(f"success: {min(scores['success'].values()):.1f}% with the hardest user")

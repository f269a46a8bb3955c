"""PPO for every run at once, as in cpp/rl/objective.hpp and cpp/rl/update.hpp."""

import torch
from torch import Tensor

from .graphs import bucket
from .rollout import Fuse, Rollout, Steps


class Learner:
    def __init__(self, rollout: Rollout, settings: dict[str, float], fuse: Fuse) -> None:
        self.rollout, self.policy, self.settings = rollout, rollout.policy, settings
        self.epochs, self.minibatches = int(settings["epochs"]), int(settings["minibatches"])
        device = rollout.task.device
        self.rate = torch.tensor(settings["learning_rate"], device=device)
        self.share_left = torch.ones((), device=device)
        self.optimizer = torch.optim.Adam(
            self.policy.parameters, lr=self.rate, fused=True, capturable=device == "cuda"
        )
        self.fused_minibatches = fuse(self._minibatches)
        self.fused_loss = fuse(self._loss)
        self.fused_clip = fuse(self._clip)

    def reset(self) -> None:
        self.share_left.fill_(1)
        for state in self.optimizer.state.values():
            for tensor in state.values():
                tensor.zero_()

    def learn(self) -> None:
        most = int(self._by_run(self.rollout.steps.taken).sum(1).max())
        size = bucket(-(-most // self.minibatches))
        self.rollout.graphs.run(("learn", size), lambda: self._learn(size))

    def _learn(self, size: int) -> None:
        with torch.no_grad():
            minibatches = self.fused_minibatches(self.rollout.task.arange(size))
        parameters = self.policy.parameters
        for steps, advantages in minibatches * self.epochs:
            gradients = torch.autograd.grad(self.fused_loss(steps, advantages), parameters)
            for parameter, gradient in zip(parameters, self.fused_clip(gradients), strict=True):
                parameter.grad = gradient.contiguous()
            self.rate.copy_(self.settings["learning_rate"] * self.share_left.clamp(min=0))
            self.optimizer.step()
            self.optimizer.zero_grad()
            self.share_left.sub_(self.settings["anneal_per_step"])
        self.policy.round()

    def _by_run(self, field: Tensor) -> Tensor:
        """[turn, lane] as [run, step], an episode at a time."""
        return field.T.reshape(self.rollout.runs, -1)

    def _advantages(self) -> Tensor:
        steps, discount = self.rollout.steps, self.settings["discount"]
        advantage = next_value = torch.zeros_like(steps.values[0])
        advantages = []
        for turn in reversed(range(len(steps.taken))):
            error = steps.rewards[turn] + discount * next_value - steps.values[turn]
            advantage = (error + discount * self.settings["gae_lambda"] * advantage) * steps.taken[turn]
            next_value = steps.values[turn] * steps.taken[turn]
            advantages.append(advantage)
        return torch.stack(advantages[::-1])

    def _minibatches(self, places: Tensor) -> list[tuple[Steps, Tensor]]:
        """Each run's steps without the gaps. `values` become targets, and `taken` is false for padding."""
        steps, runs = self.rollout.steps, self.rollout.runs
        turns, lanes = steps.taken.shape
        advantages = self._advantages()
        steps = steps._replace(values=steps.values + advantages)
        taken, by_run = self._by_run(steps.taken), self._by_run(advantages)
        ranks = taken.cumsum(1)
        count = ranks[:, -1:]
        mean = by_run.sum(1, keepdim=True) / count
        deviation = (by_run.square().sum(1, keepdim=True) / count - mean.square()).clamp(min=0).sqrt()
        first_lane = self.rollout.task.arange(runs)[:, None] * (lanes // runs)
        minibatches = []
        for index in range(self.minibatches):
            wanted = count * index // self.minibatches + places
            step = torch.searchsorted(ranks, wanted + 1).clamp(max=ranks.shape[1] - 1)
            where = (step % turns, first_lane + step // turns)
            picked = Steps(*(field[where] for field in steps))._replace(
                taken=wanted < count * (index + 1) // self.minibatches
            )
            minibatches.append((picked, (advantages[where] - mean) / (deviation + 1e-6)))
        return minibatches

    def _loss(self, steps: Steps, advantages: Tensor) -> Tensor:
        settings = self.settings
        log_policy, values = self.policy(
            steps.states, steps.allowed, self.policy.parameters[0].to(self.policy.dtype)
        )
        chosen = log_policy.gather(2, steps.actions[..., None])[..., 0]
        ratio = torch.where(steps.taken, chosen - steps.log_probabilities, 0).exp()
        gain = torch.minimum(
            ratio * advantages, ratio.clamp(1 - settings["clip"], 1 + settings["clip"]) * advantages
        )
        entropy = -(log_policy.exp() * log_policy).sum(2)
        losses = (
            0.5 * settings["value_weight"] * (values - steps.values).square()
            - gain
            - settings["entropy"] * entropy
        )
        return ((losses * steps.taken).sum(1) / steps.taken.sum(1).clamp(min=1)).sum()

    def _clip(self, gradients: tuple[Tensor, ...]) -> list[Tensor]:
        """By each run's own norm."""
        norm = torch.stack([torch.linalg.vector_norm(gradient, dim=(1, 2)) for gradient in gradients]).norm(
            dim=0
        )
        scale = (self.settings["max_gradient_norm"] / (norm + 1e-6)).clamp(max=1)
        return [gradient * scale[:, None, None] for gradient in gradients]

"""The networks' share of one PPO update of the multi-domain policy, in PyTorch.

It has no simulator: states and rewards are random, and already on the device. So its time is less than any
PyTorch trainer could take.
"""

import torch
import torch.nn.functional as F
from harness import DTYPES, Call, as_graph, make_parser, report
from torch import Tensor, nn

# Padded as in Throng, for tensor cores.
FEATURES, ACTIONS, HIDDEN, VALUE_HIDDEN, VALUES = 344, 216, 104, 56, 8
DISCOUNT, GAE_LAMBDA, CLIP, ENTROPY, VALUE_WEIGHT = 0.99, 0.8, 0.2, 0.01, 0.5
PRIOR_LOGIT = -4


def mlp(hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(FEATURES, hidden),
        nn.ReLU(),
        nn.Linear(hidden, hidden),
        nn.ReLU(),
        nn.Linear(hidden, outputs),
    )


def log_probability(logits: Tensor, actions: Tensor) -> Tensor:
    return -F.binary_cross_entropy_with_logits(logits, actions, reduction="none").sum(-1)


def advantages_of(rewards: Tensor, going_on: Tensor, values: Tensor) -> Tensor:
    advantages = rewards + DISCOUNT * going_on * values[1:] - values[:-1]
    for step in reversed(range(len(rewards) - 1)):
        advantages[step] += DISCOUNT * GAE_LAMBDA * going_on[step] * advantages[step + 1]
    return advantages


def prepare(sizes: dict[str, int], device: str, dtype: torch.dtype) -> Call:
    horizon, lanes = sizes["horizon"], sizes["lanes"]
    policy, value = mlp(HIDDEN, ACTIONS).to(device), mlp(VALUE_HIDDEN, VALUES).to(device)
    parameters = [*policy.parameters(), *value.parameters()]
    optimizer = torch.optim.Adam(parameters, 1e-5, fused=True, capturable=device == "cuda")
    states = (torch.rand(horizon + 1, lanes, FEATURES, device=device) < 0.05).to(dtype)
    rewards = torch.randn(horizon, lanes, device=device)
    going_on = (torch.rand(horizon, lanes, device=device) > 0.2).float()

    def forward(network: nn.Module, inputs: Tensor) -> Tensor:
        with torch.autocast(device, dtype, enabled=dtype != torch.float32, cache_enabled=False):
            outputs: Tensor = network(inputs)
        return outputs.float()

    def fit(inputs: Tensor, actions: Tensor, before: Tensor, advantages: Tensor, targets: Tensor) -> None:
        logits = forward(policy, inputs)
        ratio = (log_probability(logits, actions) - before).exp()
        gain = torch.minimum(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
        entropy = (F.softplus(logits) - (logits - PRIOR_LOGIT) * logits.sigmoid()).sum(-1)
        error = forward(value, inputs)[:, 0] - targets
        optimizer.zero_grad()
        torch.autograd.backward((0.5 * VALUE_WEIGHT * error**2 - gain - ENTROPY * entropy).mean())
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()

    def update() -> None:
        actions, before = [], []
        with torch.no_grad():
            for step in range(horizon):
                logits = forward(policy, states[step])
                actions.append(logits.sigmoid().bernoulli())
                before.append(log_probability(logits, actions[-1]))
            values = forward(value, states)[..., 0]
            advantages = advantages_of(rewards, going_on, values).flatten()
            targets = advantages + values[:-1].flatten()
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-6)
        batch = [states[:-1].flatten(0, 1), torch.cat(actions), torch.cat(before), advantages, targets]
        for _ in range(sizes["epochs"]):
            for minibatch in zip(*(part.chunk(sizes["minibatches"]) for part in batch), strict=True):
                fit(*minibatch)

    return as_graph(update, device)


def main() -> None:
    options = make_parser(__doc__).parse_args()
    report(
        "PyTorch, networks only",
        lambda: prepare(options.shape, options.device, DTYPES[options.dtype]),
        options,
    )


if __name__ == "__main__":
    main()

"""A learner written in PyTorch, with MUST's bandit choosing its users. No tensor is copied."""

import torch

import throng

torch.manual_seed(0)
envs = throng.VectorEnv("sample", num_envs=256, arrays="torch")
bandit = throng.Bandit(envs.users)
observations, info = envs.reset(seed=0)
network = torch.nn.Sequential(
    torch.nn.Linear(observations.shape[1], 64), torch.nn.Tanh(), torch.nn.Linear(64, len(envs.action_names))
).to(envs.device)
optimizer = torch.optim.Adam(network.parameters(), lr=0.01)


def logits(observations: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    return torch.where(masks, network(observations), -1e9)


def reinforce() -> torch.Tensor:
    """Learns from one dialogue in each environment, and returns how many each user had."""
    observations, info = envs.reset()
    played = info["user"].bincount(minlength=len(envs.users))
    live = torch.ones(envs.num_envs, dtype=torch.bool, device=envs.device)
    likelihood, entropy, success = torch.zeros(3, envs.num_envs, device=envs.device)
    while live.any():
        policy = torch.distributions.Categorical(logits=logits(observations, info["action_mask"]))
        actions = policy.sample()
        observations, _, terminated, _, info = envs.step(actions)
        likelihood = likelihood + live * policy.log_prob(actions)
        entropy = entropy + live * policy.entropy()
        success = success + (live & info["success"])
        live = live & ~terminated
    optimizer.zero_grad()
    (-(success - success.mean()) * likelihood - 0.03 * entropy).mean().backward()
    optimizer.step()
    return torch.as_tensor(played)


for _ in range(6):
    played = torch.stack([reinforce() for _ in range(20)]).sum(0)
    scores = throng.evaluate(
        lambda *seen: logits(*seen).argmax(1), "sample", dialogues=200, arrays="torch", device=envs.device
    )
    bandit.observe(scores["success"], played.tolist())
    envs.user_probabilities = bandit.probabilities
    print({user: round(share, 2) for user, share in bandit.probabilities.items()})

print(f"success: {min(scores['success'].values()):.1f}% with the hardest user")

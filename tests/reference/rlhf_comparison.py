"""Throng's reward-model, DPO, IPO and PPO losses beside PyTorch's, which sees each reply on its own."""

import copy
import json
import os
import subprocess
import tempfile
from pathlib import Path

from gpt2_comparison import check, load_file, relative_error, torch, transformers

SETTINGS = {"beta": 0.3, "kl_weight": 0.2, "discount": 0.9, "reward_mean": 0.5, "reward_deviation": 2.0}
GAE_LAMBDA, CLIP, VALUE_WEIGHT = 0.95, 0.2, 0.1
VOCABULARY, WIDTH = 37, 64

Model = torch.nn.Module
Models = dict[str, Model]
Tokens = list[int]
Pairs = list[list[Tokens]]


def make_models() -> Models:
    """`old` and `moved` are a policy before and after some steps. Their configs ask for dropout."""
    config = transformers.GPT2Config(
        vocab_size=VOCABULARY,
        n_positions=64,
        n_embd=WIDTH,
        n_layer=2,
        n_head=1,
        bos_token_id=0,
        eos_token_id=0,
    )

    def fresh() -> Model:
        model = transformers.GPT2LMHeadModel(config)
        model.score = torch.nn.Linear(WIDTH, 1, bias=False)
        return model.eval()

    @torch.no_grad()
    def shaken(model: Model, scale: float) -> Model:
        model = copy.deepcopy(model)
        for weight in model.parameters():
            weight += scale * torch.randn_like(weight)
        return model

    start = shaken(fresh(), 0.05)
    old = shaken(start, 0.01)
    return {"start": start, "old": old, "moved": shaken(old, 0.015), "judge": shaken(fresh(), 0.05)}


def make_pairs() -> Pairs:
    """Three turns of one dialogue, in which replies begin alike or one begins the other, and a lone turn."""

    def words(count: int) -> Tokens:
        return torch.randint(VOCABULARY, (count,)).tolist()

    pairs, history = [], words(5)
    for shared, more in [(0, 4), (2, 1), (3, 0)]:
        chosen = words(6)
        pairs.append([history, chosen, chosen[:shared] + words(more)])
        history = history + chosen + words(4)
    return [*pairs, [words(9), words(1), words(7)]]


def read(model: Model, prompt: Tokens, reply: Tokens) -> tuple[torch.Tensor, ...]:
    """The reply's log-probabilities, the values before its tokens, and the head's output on its last."""
    output = model(torch.tensor([prompt + reply]), output_hidden_states=True, use_cache=False)
    scalars = model.score(output.hidden_states[-1][0])[:, 0]
    log_probs = output.logits[0, len(prompt) - 1 : -1].log_softmax(-1)[range(len(reply)), reply]
    return log_probs, scalars[len(prompt) - 1 : -1], scalars[-1]


def pair_loss(method: str, models: Models, pairs: Pairs, noise: torch.Tensor) -> torch.Tensor:
    def score(prompt: Tokens, reply: Tokens) -> torch.Tensor:
        log_probs, _, reward = read(models["moved"], prompt, reply)
        ratios = log_probs - read(models["start"], prompt, reply)[0].detach()
        return {"dpo": ratios.sum(), "ipo": ratios.mean()}.get(method, reward)

    margins = torch.stack([score(prompt, good) - score(prompt, bad) for prompt, good, bad in pairs])
    if method == "ipo":
        return (margins - 1 / (2 * SETTINGS["beta"])).square().mean()
    logits = {"dpo": SETTINGS["beta"] * margins, "noisy": margins + 0.25 * noise}.get(method, margins)
    return -torch.nn.functional.logsigmoid(logits).mean()


@torch.no_grad()
def credit(models: Models, prompt: Tokens, reply: Tokens) -> tuple[torch.Tensor, ...]:
    log_probs, values, _ = read(models["old"], prompt, reply)
    rewards = -SETTINGS["kl_weight"] * (log_probs - read(models["start"], prompt, reply)[0])
    output = read(models["judge"], prompt, reply)[2]
    rewards[-1] += (output - SETTINGS["reward_mean"]) / SETTINGS["reward_deviation"]
    errors = rewards + SETTINGS["discount"] * torch.cat([values[1:], torch.zeros(1)]) - values
    decay = (SETTINGS["discount"] * GAE_LAMBDA) ** torch.arange(len(reply))
    advantages = torch.stack([errors[at:] @ decay[: len(reply) - at] for at in range(len(reply))])
    return log_probs, advantages, advantages + values


def ppo_loss(models: Models, pairs: Pairs) -> torch.Tensor:
    replies = [(prompt, reply) for prompt, *both in pairs for reply in both]
    old, advantages, returns = map(torch.cat, zip(*(credit(models, *one) for one in replies), strict=True))
    new, values = map(torch.cat, zip(*(read(models["moved"], *one)[:2] for one in replies), strict=True))
    advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-6)
    ratios = (new - old).exp()
    plain, clipped = ratios * advantages, ratios.clamp(1 - CLIP, 1 + CLIP) * advantages
    assert 0 < (clipped < plain).sum() < len(plain) / 2, "some tokens should be clipped, and most not"
    return VALUE_WEIGHT * 0.5 * (values - returns).square().mean() - torch.minimum(plain, clipped).mean()


def ask_throng(device: str, dtype: str, models: Models, pairs: Pairs) -> dict[str, torch.Tensor]:
    with tempfile.TemporaryDirectory() as folder:
        for name, model in models.items():
            model.save_pretrained(Path(folder, name))
        question, answer = Path(folder, "request.json"), Path(folder, "answer.safetensors")
        request = {"folder": folder, "device": device, "dtype": dtype, "pairs": pairs, **SETTINGS}
        question.write_text(json.dumps(request))
        subprocess.run(
            [Path(os.environ["THRONG_BUILD_DIR"], "tests", "rlhf_probe"), question, answer], check=True
        )
        return load_file(answer)


def compare(device: str, dtype: str, limit: float) -> None:
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    models, pairs = make_models(), make_pairs()
    ours = ask_throng(device, dtype, models, pairs)
    names, weights = zip(*models["moved"].named_parameters(), strict=True)
    for method in ["reward", "noisy", "dpo", "ipo", "ppo"]:
        loss = ppo_loss(models, pairs) if method == "ppo" else pair_loss(method, models, pairs, ours["noise"])
        check(
            f"{method} in {dtype}, difference in loss",
            abs(ours[f"{method}.loss"].item() - loss.item()),
            limit,
        )
        theirs = torch.autograd.grad(loss, weights, materialize_grads=True)
        error = relative_error(
            torch.cat([ours[f"{method}.{name}"].flatten() for name in names]),
            torch.cat([gradient.flatten() for gradient in theirs]),
        )
        check(f"{method} in {dtype}, relative error of the gradient", error, limit)

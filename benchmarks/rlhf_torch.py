"""PyTorch's time for `throng bench reward_model` and `token_ppo`, on Throng's weights and tokens.

The models are `transformers`' GPT-2 with fused GELU, attention and optimiser, fp32 master weights and no
dropout. Sequences go through sorted by length and padded on the right, which needs no mask, in passes of
`pass_tokens`. Logits are computed for replies only. Each baseline must first reproduce a loss of Throng's.
"""

import argparse
import copy
import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import harness
import torch
from gpt2_decoding_torch import Job, Rows, generate_replies, load_transformers, padded
from harness import Call
from torch import Tensor, nn
from torch.nn import functional


class Model(nn.Module):
    """A GPT-2 with a scalar head."""

    def __init__(self, job: Job, head: Tensor) -> None:
        super().__init__()
        self.job = job
        self.gpt2: Any = copy.deepcopy(load_transformers(job))
        self.gpt2.lm_head.weight = self.gpt2.transformer.wte.weight
        self.head = nn.Parameter(head.clone())
        self.run = torch.compile(self.trunk, dynamic=True) if job.shape["compile"] else self.trunk

    def trunk(self, ids: Tensor) -> Tensor:
        hidden: Tensor = self.gpt2.transformer(ids, use_cache=False).last_hidden_state
        return hidden

    def states(self, prompts: Rows, replies: Rows) -> Tensor:
        """[sequences, longest reply + 1, width], from each prompt's last token on. Rows end in repeats."""
        sequences = [prompt + reply for prompt, reply in zip(prompts, replies, strict=True)]
        steps = torch.arange(max(map(len, replies)) + 1, device=self.job.device)
        found, order = [], []
        for members in passes_of([len(tokens) for tokens in sequences], self.job.shape["pass_tokens"]):
            ids, lengths = padded([sequences[i] for i in members], self.job.device)
            firsts = torch.tensor([len(prompts[i]) - 1 for i in members], device=ids.device)
            places = torch.minimum(firsts[:, None] + steps, lengths[:, None] - 1)
            found.append(self.run(ids)[torch.arange(len(ids), device=ids.device)[:, None], places])
            order += members
        return torch.cat(found)[torch.tensor(order).argsort()]

    def scalars(self, states: Tensor) -> Tensor:
        return (states.float() * self.head).sum(-1)

    def rewards(self, prompts: Rows, replies: Rows) -> Tensor:
        return self.scalars(self.states(prompts, replies)[:, -1])


def passes_of(lengths: list[int], budget: int) -> Iterator[list[int]]:
    """Indices, longest first, in groups that pad to `budget` tokens at most."""
    order = sorted(range(len(lengths)), key=lambda i: -lengths[i])
    while order:
        count = max(1, budget // lengths[order[0]])
        yield order[:count]
        order = order[count:]


class Learner:
    def __init__(self, job: Job, head: Tensor) -> None:
        self.settings = job.settings
        self.model = Model(job, head)
        self.precision = partial(torch.autocast, job.device, torch.bfloat16, job.dtype == torch.bfloat16)
        self.tolerance = 1e-3 if job.dtype == torch.float32 else 0.1
        self.optimizer = torch.optim.Adam(self.model.parameters(), job.settings["learning_rate"], fused=True)

    def update(self) -> None:
        nn.utils.clip_grad_norm_(self.model.parameters(), self.settings["max_norm"])
        self.optimizer.step()
        self.optimizer.zero_grad()

    def check(self, loss: float) -> None:
        expected = self.settings["probe_loss"]
        if not abs(loss - expected) <= self.tolerance * abs(expected):
            raise RuntimeError(f"its loss is {loss}, and Throng's is {expected}")


def reward_epoch(job: Job, head: Tensor) -> Call:
    learner = Learner(job, head)

    def length_of(pair: Rows) -> int:
        return len(pair[0]) + max(len(pair[1]), len(pair[2]))

    def losses(pairs: list[Rows]) -> Iterator[Tensor]:
        """Shares of the mean loss, a pass at a time."""
        for members in passes_of([2 * length_of(pair) for pair in pairs], job.shape["pass_tokens"]):
            prompts, chosen, rejected = (
                list(part) for part in zip(*(pairs[i] for i in members), strict=True)
            )
            with learner.precision():
                better, worse = learner.model.rewards(prompts * 2, chosen + rejected).chunk(2)
            yield -functional.logsigmoid(better - worse).sum() / len(pairs)

    with torch.no_grad():
        learner.check(float(sum(losses(job.settings["pairs"][: job.settings["probe_pairs"]]))))
    pairs, steps = sorted(job.settings["pairs"], key=length_of), job.settings["steps"]
    batches = [pairs[a:b] for a, b in itertools.pairwise(len(pairs) * i // steps for i in range(steps + 1))]

    def run() -> None:
        for batch in batches:
            for loss in losses(batch):
                loss.backward()
            learner.update()

    return run


class Ppo(Learner):
    def __init__(self, job: Job, head: Tensor) -> None:
        super().__init__(job, torch.zeros_like(head))
        self.job = job
        self.reference, self.judge = Model(job, head).to(job.dtype), Model(job, head).to(job.dtype)
        # Advantages are the product of the temporal differences and this matrix.
        steps = torch.arange(job.settings["new"], device=job.device)
        decay = job.settings["discount"] * job.settings["gae_lambda"]
        self.decays = (decay ** (steps[:, None] - steps).clamp(min=0)).tril()

    def losses(self, prompts: Rows, replies: Rows) -> Iterator[Tensor]:
        """The loss of one pass after another. The first also gives the old probabilities and values."""
        settings = self.settings
        targets, lengths = padded(replies, self.job.device)
        real = torch.arange(targets.shape[1], device=targets.device) < lengths[:, None]

        def evaluate(model: Model) -> tuple[Tensor, Tensor]:
            with self.precision():
                states = model.states(prompts, replies)[:, :-1][real]
                logits = model.gpt2.lm_head(states)
            surprisals = functional.cross_entropy(logits.float(), targets[real], reduction="none")
            return -surprisals, model.scalars(states)

        def spread(values: Tensor) -> Tensor:
            return torch.zeros_like(real, dtype=torch.float32).masked_scatter(real, values)

        log_probs, values = evaluate(self.model)
        with torch.no_grad():
            old, old_values = log_probs.detach(), spread(values)
            rewards = spread(settings["kl_weight"] * (evaluate(self.reference)[0] - old))
            rewards[torch.arange(len(replies)), lengths - 1] += self.judge.rewards(prompts, replies)
            differences = (
                rewards + settings["discount"] * functional.pad(old_values[:, 1:], (0, 1)) - old_values
            )
            advantages = (differences @ self.decays[: real.shape[1], : real.shape[1]])[real]
            returns = advantages + values
            advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-6)
        while True:
            ratios = (log_probs - old).exp()
            clipped = ratios.clamp(1 - settings["clip"], 1 + settings["clip"])
            gains = torch.minimum(ratios * advantages, clipped * advantages)
            yield (settings["value_weight"] * (values - returns).square() / 2 - gains).mean()
            log_probs, values = evaluate(self.model)

    def run(self) -> None:
        new, stop = self.settings["new"], self.settings["stop"]
        for prompts in self.settings["batches"]:
            with self.precision():
                replies = generate_replies(self.model.gpt2, prompts, new, stop, do_sample=True, top_k=0)
            for loss in itertools.islice(self.losses(prompts, replies), self.job.shape["passes"]):
                loss.backward()
                self.update()


def ppo_iterations(job: Job, head: Tensor) -> Call:
    ppo = Ppo(job, head)
    ppo.check(next(ppo.losses(job.settings["batches"][0], job.settings["probe_replies"])).item())
    return ppo.run


def main() -> None:
    parser = harness.make_parser(__doc__)
    parser.add_argument("job")
    options = parser.parse_args()
    job = Job(argparse.Namespace(**vars(options) | {"dtype": "fp32"}))
    job.dtype = harness.DTYPES[options.dtype]
    job.config["activation_function"] = "gelu_pytorch_tanh"
    head = job.weights.pop("score.weight")[0]
    if "pairs" in job.settings:
        harness.report("PyTorch, sorted by length", partial(reward_epoch, job, head), options)
    else:
        harness.report("transformers", partial(ppo_iterations, job, head), options)


if __name__ == "__main__":
    main()

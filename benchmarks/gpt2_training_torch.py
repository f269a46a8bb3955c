"""PyTorch's time for the training steps of `throng bench gpt2_training`.

Both baselines get Throng's dialogues, model sizes, dropout, clipping and AdamW, and fp32 master weights.
Their weights are random, which does not change the work.
"""

import argparse
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import harness
import torch
from harness import Call
from torch import Tensor, nn
from torch.nn import functional

LEARNING_RATE = 1e-4
MAX_NORM = 5.0
IGNORED = -100


def pad(dialogues: list[list[int]], multiple: int = 1) -> Tensor:
    length = -(-max(map(len, dialogues)) // multiple) * multiple
    return torch.tensor([tokens + [IGNORED] * (length - len(tokens)) for tokens in dialogues])


def make_step(
    model: nn.Module, loss_of: Callable[[Tensor], Tensor], options: argparse.Namespace
) -> Callable[[Tensor], None]:
    optimizer = torch.optim.AdamW(
        model.parameters(), LEARNING_RATE, fused=True, capturable=options.device == "cuda"
    )

    def step(labels: Tensor) -> None:
        optimizer.zero_grad()
        with torch.autocast(options.device, torch.bfloat16, options.dtype == "bf16", cache_enabled=False):
            loss = loss_of(labels)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), MAX_NORM)
        optimizer.step()

    return step


def plain(job: dict[str, Any], options: argparse.Namespace) -> Call:
    """`transformers` as its trainer runs it: mixed batches, padded to their longest."""
    import transformers

    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**job["config"], use_cache=False))
    model.train()
    steps = options.shape["steps"]
    batches = [pad(job["dialogues"][first::steps]) for first in range(steps)]

    def loss_of(labels: Tensor) -> Tensor:
        loss: Tensor = model(labels.clamp(min=0), attention_mask=labels != IGNORED, labels=labels).loss
        return loss

    step = make_step(model, loss_of, options)
    return lambda: [step(batch) for batch in batches]


class Block(nn.Module):
    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        width, inner = config["n_embd"], config["n_inner"]
        self.heads, self.attention_dropout = config["n_head"], config["attn_pdrop"]
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.project = nn.Sequential(nn.Linear(width, width), nn.Dropout(config["resid_pdrop"]))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, inner),
            nn.GELU("tanh"),
            nn.Linear(inner, width),
            nn.Dropout(config["resid_pdrop"]),
        )

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = self.qkv(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).unbind()
        mixed = functional.scaled_dot_product_attention(
            query, key, value, dropout_p=self.attention_dropout, is_causal=True
        )
        x = x + self.project(mixed.transpose(1, 2).flatten(2))
        result: Tensor = x + self.feed_forward(x)
        return result


class Gpt2(nn.Module):
    """Padding on the right needs no mask, so attention takes its fastest path. The vocabulary is aligned."""

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        width = config["n_embd"]
        self.tokens = nn.Parameter(0.02 * torch.randn(-(-config["vocab_size"] // 64) * 64, width))
        self.positions = nn.Parameter(0.02 * torch.randn(config["n_positions"], width))
        blocks = [Block(config) for _ in range(config["n_layer"])]
        self.trunk = nn.Sequential(nn.Dropout(config["embd_pdrop"]), *blocks, nn.LayerNorm(width))

    def forward(self, labels: Tensor) -> Tensor:
        x = functional.embedding(labels.clamp(min=0), self.tokens) + self.positions[: labels.shape[1]]
        logits = functional.linear(self.trunk(x), self.tokens)
        targets = functional.pad(labels[:, 1:], (0, 1), value=IGNORED)
        return functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), ignore_index=IGNORED)


def tuned(job: dict[str, Any], options: argparse.Namespace) -> Call:
    """Length-sorted batches, kernels compiled for each shape, and all the steps in one CUDA graph."""
    model = Gpt2(job["config"])
    size = options.shape["dialogues"]
    dialogues = sorted(job["dialogues"], key=len)
    multiple = 8 if options.device == "cuda" else 1
    batches = [pad(dialogues[first : first + size], multiple) for first in range(0, len(dialogues), size)]
    torch._dynamo.config.recompile_limit = len(batches) + 1
    step = make_step(
        model, torch.compile(model, dynamic=False) if options.shape["compile"] else model, options
    )
    return harness.as_graph(lambda: [step(batch) for batch in batches], options.device)


def main() -> None:
    parser = harness.make_parser(__doc__)
    parser.add_argument("job", type=Path)
    options = parser.parse_args()
    job = json.loads(options.job.read_text())
    torch.set_default_device(options.device)
    harness.report("transformers", partial(plain, job, options), options)
    harness.report("tuned PyTorch", partial(tuned, job, options), options)


if __name__ == "__main__":
    main()

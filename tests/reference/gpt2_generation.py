"""`throng generate` beside transformers: what the tests of both backends share."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from gpt2_comparison import TEXTS, check, torch, transformers

PROMPTS = [
    TEXTS[0],
    TEXTS[1],
    TEXTS[0][:150],
    "Hello",
    "One, two, three, one, two, three, one,",
    "<|endoftext|>",
]

Reply = dict[str, Any]


def generate(model: Path | str, prompts: list[str], new_tokens: int, *options: str) -> list[Reply]:
    command = [os.environ["THRONG_BINARY"], "generate", "--model", model, "--prompts", "-"]
    lines = "".join(json.dumps({"prompt": prompt}) + "\n" for prompt in prompts)
    done = subprocess.run(
        [*command, "--max-new-tokens", str(new_tokens), *options],
        input=lines.encode(),
        stdout=subprocess.PIPE,
        check=True,
    )
    return [json.loads(line) for line in done.stdout.splitlines()]


def check_equal(what: str, ours: list[Any], theirs: list[Any]) -> None:
    for index, (one, other) in enumerate(zip(ours, theirs, strict=True)):
        if one != other:
            sys.exit(f"{what}: number {index} is {one!r}, and {other!r} was expected")
    print(f"{what}: all {len(ours)} are equal", flush=True)


@torch.no_grad()
def last_logits(model: torch.nn.Module, replies: list[Reply]) -> torch.Tensor:
    inputs = [torch.tensor([reply["prompt_ids"]]) for reply in replies]
    return torch.cat([model(ids, logits_to_keep=1).logits[0].float() for ids in inputs])


def logits_of(replies: list[Reply]) -> torch.Tensor:
    return torch.tensor([reply["logits"] for reply in replies])


@torch.no_grad()
def check_fp32(model: torch.nn.Module, replies: list[Reply], new_tokens: int) -> None:
    """`replies` are greedy, with their logits and log-probabilities."""
    check(
        "fp32 logits, largest difference",
        (logits_of(replies) - last_logits(model, replies)).abs().max().item(),
        1e-3,
    )
    longest = max(len(reply["prompt_ids"]) for reply in replies)
    padded = torch.tensor(
        [[-1] * (longest - len(reply["prompt_ids"])) + reply["prompt_ids"] for reply in replies]
    )
    end = model.config.eos_token_id
    settings = transformers.GenerationConfig(max_new_tokens=new_tokens, eos_token_id=end, pad_token_id=end)
    rows = model.generate(padded.clamp(min=0), settings, attention_mask=(padded >= 0).long())[
        :, longest:
    ].tolist()
    expected = [row[: row.index(end) + 1] if end in row else row for row in rows]
    check_equal("greedy continuations", [reply["ids"] for reply in replies], expected)

    differences = []
    for reply in replies:
        ids = torch.tensor(reply["prompt_ids"] + reply["ids"])
        scores = model(ids[None]).logits[0, :-1].log_softmax(-1).gather(1, ids[1:, None])[:, 0]
        differences.append(
            (scores - torch.tensor(reply["prompt_log_probs"] + reply["log_probs"])).abs().max()
        )
    check("log-probabilities, largest difference", torch.stack(differences).max().item(), 1e-3)

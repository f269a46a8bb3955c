"""Throng's GPT-2 training beside transformers', on the real DistilGPT2."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

SKIPPED = 77

try:
    import torch
    import transformers
    from huggingface_hub import try_to_load_from_cache
    from safetensors.torch import load_file
    from torch.optim.adamw import adamw
except ImportError as error:
    print(f"skipped: needs {error.name}")
    sys.exit(SKIPPED)

# The reference runs on the CPU. transformers asks this on each pass, which would start the GPU's driver.
torch.cuda.is_current_stream_capturing = lambda: False

TEXTS = [
    "I am looking for a cheap place to eat in the north of town. There are two of those: would you like "
    "Indian or Italian food? Italian, please, and I need a table for 4 people at 18:45 on Friday. That is"
    " booked, and your reference number is 7GAWK763. Is there anything else that I can do for you?",
    "The last train to Ely leaves Cambridge at 23:50 and takes 17 minutes. It costs 4.40 pounds. Could "
    "you also find me a guest house with free parking near the café?",
]
SETTINGS = {"learning_rate": 1e-4, "weight_decay": 0.1, "max_norm": 1.0}
ADAM = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False, "maximize": False, "fused": True}

Batch = list[dict[str, list]]
Tensors = dict[str, torch.Tensor]


def model_folder() -> Path:
    found = try_to_load_from_cache("distilbert/distilgpt2", "model.safetensors")
    if not isinstance(found, str):
        print("skipped: needs DistilGPT2: run `throng data fetch distilgpt2`")
        sys.exit(SKIPPED)
    return Path(found).parent


def load_model() -> torch.nn.Module:
    """In evaluation mode, which only turns dropout off."""
    transformers.logging.disable_progress_bar()
    return transformers.GPT2LMHeadModel.from_pretrained(model_folder(), dtype=torch.float32).eval()


def make_batches(steps: int) -> list[Batch]:
    """Both texts whole, then a short window of each for every step. Weights are uneven, and some are 0."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(model_folder())
    texts = [tokenizer.encode(text) for text in TEXTS]
    windows = [[texts[0][2 * step : 2 * step + 9], texts[1][step : step + 6]] for step in range(steps)]
    return [
        [{"ids": ids, "weights": [i % 4 / sum(map(len, batch)) for i in range(len(ids))]} for ids in batch]
        for batch in [texts, *windows]
    ]


def ask_throng(device: str, dtype: str, batches: list[Batch]) -> Tensors:
    request = {"model": str(model_folder()), "device": device, "dtype": dtype, "batches": batches, **SETTINGS}
    with tempfile.TemporaryDirectory() as folder:
        question, answer = Path(folder, "request.json"), Path(folder, "answer.safetensors")
        question.write_text(json.dumps(request))
        subprocess.run(
            [Path(os.environ["THRONG_BUILD_DIR"], "tests", "gpt2_probe"), question, answer], check=True
        )
        return load_file(answer)


@torch.no_grad()
def update(model: torch.nn.Module, moments: list[tuple[torch.Tensor, ...]]) -> None:
    """PyTorch's AdamW as a function, which unlike the class never starts the GPU's driver."""
    torch.nn.utils.clip_grad_norm_(model.parameters(), SETTINGS["max_norm"])
    for weight, (mean, variance, steps) in zip(model.parameters(), moments, strict=True):
        rates = {
            "lr": SETTINGS["learning_rate"],
            "weight_decay": SETTINGS["weight_decay"] * (weight.dim() > 1),
        }
        adamw([weight], [weight.grad], [mean], [variance], [], [steps], **rates, **ADAM)


def ask_transformers(batches: list[Batch], autocast: bool = False) -> Tensors:
    """What the probe answers, from padded batches: the first batch's outputs, and each batch's loss."""
    model = load_model()
    moments = [(torch.zeros_like(p), torch.zeros_like(p), torch.zeros(())) for p in model.parameters()]
    answer: Tensors = {}
    losses = []
    for batch in batches:
        ids, weights = (
            torch.nn.utils.rnn.pad_sequence([torch.tensor(one[key]) for one in batch], batch_first=True)
            for key in ("ids", "weights")
        )
        real = torch.arange(ids.shape[1]) < torch.tensor([[len(one["ids"])] for one in batch])
        with torch.autocast("cpu", torch.bfloat16, autocast):
            output = model(ids, attention_mask=real, output_hidden_states=True, use_cache=False)
        # PyTorch's fp32 softmax over this vocabulary alone moves some gradients by 7e-4.
        logits = output.logits.double()
        each = torch.nn.functional.cross_entropy(
            logits[:, :-1].flatten(0, 1), ids[:, 1:].flatten(), reduction="none"
        )
        loss = each @ weights[:, 1:].flatten().double()
        model.zero_grad()
        loss.backward()
        losses.append(loss.item())
        if not answer:
            answer = {name: parameter.grad.clone() for name, parameter in model.named_parameters()}
            answer["logits"] = logits[real].detach()
            answer["predicting"] = output.hidden_states[-1][:, :-1][weights[:, 1:] != 0].detach().float()
        if len(losses) < len(batches):
            update(model, moments)
    return answer | {"losses": torch.tensor(losses)}


def gradient_names(answer: Tensors) -> Iterable[str]:
    return (name for name in answer if name.startswith("transformer."))


def relative_error(actual: torch.Tensor, expected: torch.Tensor) -> float:
    assert actual.shape == expected.shape
    return ((actual - expected).norm() / expected.norm()).item()


def check(what: str, error: float, limit: float) -> None:
    print(f"{what}: {error:.3g} (limit {limit:.3g})", flush=True)
    if not error <= limit:
        sys.exit(f"{what} is past its limit")


def check_fp32(ours: Tensors, theirs: Tensors, gradient_limit: float = 2e-4) -> None:
    check("fp32 logits, largest difference", (ours["logits"] - theirs["logits"]).abs().max().item(), 1e-3)
    scalars = theirs["predicting"] @ ours["score.weight"].T
    check("scalar head, relative error", relative_error(ours["scalars"], scalars), 1e-4)
    errors = torch.tensor([relative_error(ours[name], theirs[name]) for name in gradient_names(theirs)])
    check(
        f"fp32 gradients, worst relative error of {len(errors)} tensors", errors.max().item(), gradient_limit
    )
    difference = (ours["losses"] - theirs["losses"]).abs().max().item()
    check(f"loss over {len(ours['losses']) - 1} AdamW steps, largest difference", difference, 1e-3)

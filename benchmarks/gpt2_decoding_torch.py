"""PyTorch's time for `throng bench decode_plain` and `decode_turns`, on Throng's weights and prompts.

One baseline is `transformers`' `generate`. The other is a loop written for speed: a static cache that is kept
across turns, fused attention, finished rows dropped, and on a GPU compiled layers and a CUDA graph for each
size of step.
"""

import argparse
import itertools
import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import harness
import torch
from harness import Call
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

Weights = dict[str, Tensor]
Rows = list[list[int]]
PREFILL_TOKENS = 1 << 15  # In one pass, which bounds the activations.
GENERATE_ROWS = 1024  # In one call of `generate`, whose growing cache needs twice its size.


class Job:
    def __init__(self, options: argparse.Namespace) -> None:
        tensors = load_file(options.job)
        self.settings: dict[str, Any] = json.loads(bytes(tensors.pop("settings").tolist()))
        self.config: dict[str, Any] = self.settings["config"]
        self.device: str = options.device
        self.dtype = harness.DTYPES[options.dtype]
        self.shape: dict[str, int] = options.shape
        self.weights = {name: tensor.to(self.device, self.dtype) for name, tensor in tensors.items()}

    def check(self, length: int, last_token: int) -> None:
        """Of the sequence that Throng gives as a sample. In bf16, near ties send the two sides apart."""
        sample = self.settings["sample"]
        if self.dtype == torch.float32 and (length, last_token) != (len(sample), sample[-1]):
            raise RuntimeError("its reply differs from Throng's")

    def groups(self) -> list[list[Rows]]:
        """The dialogues that run together, each as the user's part of every turn."""
        dialogues, batch = self.settings["dialogues"], self.shape["batch"]
        return [dialogues[first : first + batch] for first in range(0, len(dialogues), batch)]


def load_transformers(job: Job) -> Any:  # noqa: ANN401
    import transformers

    transformers.logging.set_verbosity_error()
    with torch.device("meta"):
        model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**job.config))
    model.load_state_dict(
        job.weights | {"lm_head.weight": job.weights["transformer.wte.weight"]}, assign=True
    )
    model.generation_config.eos_token_id = None
    return model.eval()


def generate_plain(job: Job) -> Call:
    model = load_transformers(job)
    prompts = torch.tensor(job.settings["prompts"], device=job.device)
    new = job.shape["new"]
    cache = (
        None if job.shape["prefill"] else model.transformer(prompts[:, :-1], use_cache=True).past_key_values
    )

    def run() -> None:
        mask = torch.ones_like(prompts)
        first = model.generate(prompts, attention_mask=mask, max_new_tokens=new, past_key_values=cache)[0]
        job.check(len(first), int(first[-1]))
        if cache is not None:
            cache.crop(-new)

    return run


def generate_replies(model: Any, prompts: Rows, new: int, stop: int, **sampling: int) -> Rows:  # noqa: ANN401
    longest = max(map(len, prompts))
    ids = torch.tensor([[-1] * (longest - len(row)) + row for row in prompts], device=model.device)
    limits = {"max_new_tokens": new, "eos_token_id": stop, "pad_token_id": stop}
    found = model.generate(ids.clamp(min=0), attention_mask=(ids >= 0).long(), **limits, **sampling)
    return [row[: row.index(stop) + 1] if stop in row else row for row in found[:, longest:].tolist()]


def generate_turns(job: Job) -> Call:
    model = load_transformers(job)

    def reply(histories: Rows) -> None:
        replies = generate_replies(model, histories, job.shape["new"], job.settings["stop"])
        for history, tokens in zip(histories, replies, strict=True):
            history.extend(tokens)

    def run() -> None:
        for group in job.groups():
            histories: Rows = [[] for _ in group]
            for turn in zip(*group, strict=True):
                for history, words in zip(histories, turn, strict=True):
                    history.extend(words)
                by_length = sorted(histories, key=len)
                for first in range(0, len(group), GENERATE_ROWS):
                    reply(by_length[first : first + GENERATE_ROWS])
        job.check(len(histories[0]), histories[0][-1])

    return run


def padded(rows: Sequence[list[int]], device: str) -> tuple[Tensor, Tensor]:
    """The rows with zeros after them, and their lengths."""
    longest = max(map(len, rows))
    ids = torch.tensor([row + [0] * (longest - len(row)) for row in rows], device=device)
    return ids, torch.tensor([len(row) for row in rows], device=device)


def norm(x: Tensor, weights: Weights, name: str) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:], weights[f"{name}.weight"], weights[f"{name}.bias"])


def dense(x: Tensor, weights: Weights, name: str) -> Tensor:
    return functional.linear(x, weights[f"{name}.weight"].T, weights[f"{name}.bias"])


def before_attention(x: Tensor, block: Weights) -> Tensor:
    return dense(norm(x, block, "ln_1"), block, "attn.c_attn")


def after_attention(x: Tensor, attended: Tensor, block: Weights) -> Tensor:
    x = x + dense(attended, block, "attn.c_proj")
    inner = functional.gelu(dense(norm(x, block, "ln_2"), block, "mlp.c_fc"), approximate="tanh")
    return x + dense(inner, block, "mlp.c_proj")


class Decoder:
    """Row `i` has `lengths[i]` cached tokens, followed by `tokens[i]`."""

    def __init__(self, job: Job, rows: int, positions: int) -> None:
        self.job = job
        self.positions = positions
        self.heads = job.config["n_head"]
        prefixes = [f"transformer.h.{layer}." for layer in range(job.config["n_layer"])]
        self.blocks = [
            {name.removeprefix(prefix): w for name, w in job.weights.items() if name.startswith(prefix)}
            for prefix in prefixes
        ]
        embedding = job.weights["transformer.wte.weight"]
        self.output = functional.pad(embedding, (0, 0, 0, -len(embedding) % 64))
        shape = (2 * len(prefixes), rows, self.heads, positions, job.config["n_embd"] // self.heads)
        self.cache = torch.zeros(shape, dtype=job.dtype, device=job.device).unbind()
        self.lengths = torch.zeros(rows, dtype=torch.long, device=job.device)
        self.tokens = torch.zeros_like(self.lengths)
        self.chosen = torch.zeros_like(self.lengths)
        self.graphs: dict[tuple[int, int, bool], Call] = {}
        self.before: Callable[[Tensor, Weights], Tensor] = before_attention
        self.after: Callable[[Tensor, Tensor, Weights], Tensor] = after_attention
        if job.shape["compile"]:
            self.before = torch.compile(before_attention, dynamic=True)
            self.after = torch.compile(after_attention, dynamic=True)

    def forward(self, rows: slice, ids: Tensor, visible: int, masked: bool) -> Tensor:
        """Sends `ids` through after each row's cached tokens, looking at the first `visible` of the cache."""
        device = ids.device
        places = self.lengths[rows, None] + torch.arange(ids.shape[1], device=device)
        places = places.clamp(max=self.positions - 1)  # Only padding reaches so far.
        mask = None
        if masked:
            hidden = torch.arange(visible, device=device) > places[:, None, :, None]
            mask = torch.zeros_like(hidden, dtype=self.job.dtype).masked_fill_(hidden, -torch.inf)
        x: Tensor = self.output[ids] + self.job.weights["transformer.wpe.weight"][places]
        each = torch.arange(len(ids), device=device)[:, None]
        for layer, block in enumerate(self.blocks):
            query, key, value = self.before(x, block).unflatten(-1, (3, self.heads, -1)).unbind(2)
            keys, values = self.cache[2 * layer][rows], self.cache[2 * layer + 1][rows]
            keys[each, :, places], values[each, :, places] = key, value
            attended = functional.scaled_dot_product_attention(
                query.transpose(1, 2), keys[:, :, :visible], values[:, :, :visible], mask
            )
            x = self.after(x, attended.transpose(1, 2).flatten(2), block)
        return x

    def feed(self, ids: Tensor, counts: Tensor, start: int = 0) -> None:
        """Caches all but the last of `counts` tokens in each row from `start`. Padding gets overwritten."""
        at_once = max(1, PREFILL_TOKENS // ids.shape[1])
        for first, part in zip(itertools.count(start, at_once), ids.split(at_once), strict=False):
            rows = slice(first, first + len(part))
            visible = min(int(self.lengths[rows].max()) + ids.shape[1] - 1, self.positions)
            self.forward(rows, part[:, :-1], visible, masked=True)
        self.lengths[start : start + len(ids)] += counts - 1
        self.tokens[start : start + len(ids)] = ids.gather(1, counts[:, None] - 1)[:, 0]

    def choose(self, rows: int, visible: int, masked: bool) -> Tensor:
        def work() -> None:
            x = self.forward(slice(rows), self.tokens[:rows, None], visible, masked)[:, 0]
            logits = norm(x, self.job.weights, "transformer.ln_f") @ self.output.T
            torch.argmax(logits[:, : self.job.config["vocab_size"]], dim=1, out=self.chosen[:rows])

        if (rows, visible, masked) not in self.graphs:
            self.graphs[rows, visible, masked] = harness.as_graph(work, self.job.device)
        self.graphs[rows, visible, masked]()
        return self.chosen[:rows]

    def move_to_front(self, live: Tensor, rows: int, owners: Tensor) -> None:
        """Swaps the live rows behind the first `rows` with finished ones among them."""
        behind = live[rows:].nonzero()[:, 0] + rows
        holes = (~live[:rows]).nonzero()[: len(behind), 0]
        one, other = torch.cat([behind, holes]), torch.cat([holes, behind])
        used = int(self.lengths.max()) + 1
        for array in (live, owners, self.lengths, self.tokens, *(part[:, :, :used] for part in self.cache)):
            array[one] = array[other]

    def reply(self, owners: Tensor, new: int, stop: int, written: Tensor | None = None) -> None:
        """Extends the first rows, whose `owners` move with them. `written` gets each owner's new tokens."""
        rows = len(owners)
        live = torch.ones(rows, dtype=torch.bool, device=owners.device)
        for step in range(new):
            count, longest = torch.stack([live.sum(), self.lengths[:rows].max()]).tolist()
            if count == 0:
                return
            if count <= rows // 2:
                rows //= 2
                self.move_to_front(live, rows, owners)
            chosen = self.choose(rows, (longest // 64 + 1) * 64, masked=True)
            if written is not None:
                written[owners[:rows], step] = torch.where(live[:rows], chosen, -1)
            self.tokens[:rows] = torch.where(live[:rows], chosen, self.tokens[:rows])
            self.lengths[:rows] += live[:rows]
            live[:rows] &= chosen != stop


def tuned_plain(job: Job) -> Call:
    prompts = torch.tensor(job.settings["prompts"], device=job.device)
    (rows, length), new = prompts.shape, job.shape["new"]
    decoder = Decoder(job, rows, length + new)

    def prefill() -> None:
        decoder.lengths.zero_()
        decoder.feed(prompts, torch.full((rows,), length, device=job.device))

    def run() -> None:
        if job.shape["prefill"]:
            prefill()
        decoder.tokens.copy_(prompts[:, -1])
        for visible in range(length, length + new):
            decoder.lengths.fill_(visible - 1)
            decoder.tokens.copy_(decoder.choose(rows, visible, masked=False))
        job.check(length + new, int(decoder.tokens[0]))

    prefill()
    return run


def tuned_turns(job: Job) -> Call:
    new, stop = job.shape["new"], job.settings["stop"]
    positions = -(-(job.settings["longest"] + new) // 64) * 64
    decoder = Decoder(job, job.shape["batch"], min(positions, job.config["n_positions"]))

    groups = [[padded(turn, job.device) for turn in zip(*group, strict=True)] for group in job.groups()]

    def run() -> None:
        for turns in groups:
            decoder.lengths.zero_()
            owners = torch.arange(len(turns[0][0]), device=job.device)
            for number, (ids, counts) in enumerate(turns):
                if number == 0:
                    decoder.feed(ids, counts)
                else:
                    decoder.feed(
                        torch.cat([decoder.tokens[: len(ids), None], ids[owners]], 1), counts[owners] + 1
                    )
                decoder.reply(owners, new, stop)
        first = int(owners.argmin())
        job.check(int(decoder.lengths[first]) + 1, int(decoder.tokens[first]))

    return run


def main() -> None:
    parser = harness.make_parser(__doc__)
    parser.add_argument("job")
    options = parser.parse_args()
    torch.set_grad_enabled(False)
    job = Job(options)
    plain, tuned = (
        (generate_plain, tuned_plain) if "prompts" in job.settings else (generate_turns, tuned_turns)
    )
    harness.report("transformers generate", partial(plain, job), options)
    harness.report("PyTorch, static cache", partial(tuned, job), options)


if __name__ == "__main__":
    main()

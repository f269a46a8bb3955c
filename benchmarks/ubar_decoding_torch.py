"""PyTorch's time for `throng bench ubar_decode`, with the two decoders of `gpt2_decoding_torch.py`.

Dialogues differ in their number of turns, and a prompt keeps only its last tokens. The baselines are given
their text as tokens, and are not asked to score their replies.
"""

from collections.abc import Callable
from functools import partial

import harness
import torch
from gpt2_decoding_torch import Decoder, Job, Rows, generate_replies, load_transformers, padded
from harness import Call

Histories = dict[int, list[int]]
Replier = Callable[[int, Histories], dict[int, list[int]]]


def play(job: Job, replier: Replier) -> None:
    """`replier` gets the turn's number and the histories of the dialogues that have it."""
    conversations, stop = job.settings["conversations"], job.settings["stop"]
    histories: Histories = {number: [] for number in range(len(conversations))}
    same = []
    for turn in range(max(map(len, conversations))):
        histories = {n: history for n, history in histories.items() if turn < len(conversations[n])}
        for number, history in histories.items():
            given = conversations[number][turn]["given"]
            history.extend(given[given[0] == stop :])
        for number, reply in replier(turn, histories).items():
            histories[number].extend(reply if reply[-1] == stop else [*reply, stop])
            same.append(reply == conversations[number][turn]["reply"])
    # One near tie can change the rest of its dialogue. In bf16 there are many.
    if job.dtype == torch.float32 and sum(same) < 0.98 * len(same):
        raise RuntimeError(f"only {sum(same)} of its {len(same)} replies equal Throng's")


def with_generate(job: Job) -> Call:
    model = load_transformers(job)

    def replier(_turn: int, histories: Histories) -> dict[int, list[int]]:
        order = sorted(histories, key=lambda number: len(histories[number]))
        replies: Rows = []
        for first in range(0, len(order), job.shape["rows"]):
            prompts = [
                histories[n][-job.settings["window"] :] for n in order[first : first + job.shape["rows"]]
            ]
            replies += generate_replies(model, prompts, job.settings["new"], job.settings["stop"])
        return dict(zip(order, replies, strict=True))

    return partial(play, job, replier)


def with_static_cache(job: Job) -> Call:
    count, window = len(job.settings["conversations"]), job.settings["window"]
    decoder = Decoder(job, count, job.config["n_positions"])
    owners = torch.arange(count, device=job.device)

    def bring_forward(numbers: set[int], rows: int) -> None:
        wanted = torch.tensor([number in numbers for number in owners[:rows].tolist()], device=job.device)
        decoder.move_to_front(wanted, len(numbers), owners)

    def replier(turn: int, histories: Histories) -> dict[int, list[int]]:
        if turn == 0:
            decoder.lengths.zero_()
        # Prompts that have outgrown the window start afresh, in a pass of their own.
        kept = {number for number, history in histories.items() if len(history) <= window}
        bring_forward(set(histories), count)
        bring_forward(kept, len(histories))
        decoder.lengths[len(kept) :] = 0
        rows = zip(owners[: len(histories)].tolist(), decoder.lengths.tolist(), strict=False)
        pending = [histories[number][-window:][cached:] for number, cached in rows]
        for first, end in ((0, len(kept)), (len(kept), len(histories))):
            if first < end:
                decoder.feed(*padded(pending[first:end], job.device), first)
        written = torch.full((count, job.settings["new"]), -1, device=job.device)
        decoder.reply(owners[: len(histories)], job.settings["new"], job.settings["stop"], written)
        return {n: [t for t in row if t >= 0] for n, row in enumerate(written.tolist()) if n in histories}

    return partial(play, job, replier)


def main() -> None:
    parser = harness.make_parser(__doc__)
    parser.add_argument("job")
    options = parser.parse_args()
    torch.set_grad_enabled(False)
    job = Job(options)
    harness.report("transformers generate", partial(with_generate, job), options)
    harness.report("PyTorch, static cache", partial(with_static_cache, job), options)


if __name__ == "__main__":
    main()

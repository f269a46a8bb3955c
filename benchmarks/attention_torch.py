"""PyTorch's and cuDNN's time for causal attention, forward and backward, on sequences of these lengths."""

import argparse
from collections.abc import Callable
from functools import partial
from itertools import accumulate

import harness
import torch
from harness import Call
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel


def passes(
    forward: Callable[..., Tensor], shapes: list[tuple[int, ...]], options: argparse.Namespace
) -> Call:
    """One forward and backward pass for each shape of the queries, keys and values."""
    dtype = harness.DTYPES[options.dtype]
    inputs = [[torch.randn(shape, dtype=dtype, requires_grad=True) for _ in range(3)] for shape in shapes]
    seeds = [torch.randn(shape, dtype=dtype) for shape in shapes]

    def call() -> None:
        for leaves, seed in zip(inputs, seeds, strict=True):
            torch.autograd.grad(forward(*leaves), leaves, seed)

    return harness.as_graph(call, options.device)


def padded(backends: list[SDPBackend], groups: int, options: argparse.Namespace) -> Call:
    """The sequences in groups of like length, each padded to its longest."""
    sizes = options.shape
    lengths = sorted(options.lengths)
    size = -(-len(lengths) // groups)
    parts = [lengths[first : first + size] for first in range(0, len(lengths), size)]

    def forward(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        with sdpa_kernel(backends):
            return functional.scaled_dot_product_attention(
                query, key, value, dropout_p=sizes["dropout"] / 100, is_causal=True
            )

    return passes(forward, [(len(part), sizes["heads"], part[-1], sizes["width"]) for part in parts], options)


def packed(options: argparse.Namespace) -> Call:
    sizes = options.shape
    starts = torch.tensor([0, *accumulate(options.lengths)], dtype=torch.int32)
    longest = max(options.lengths)

    def forward(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        results: tuple[Tensor, ...] = torch.ops.aten._flash_attention_forward(
            query, key, value, starts, starts, longest, longest, sizes["dropout"] / 100, True, False
        )
        return results[0]

    return passes(forward, [(sum(options.lengths), sizes["heads"], sizes["width"])], options)


def main() -> None:
    parser = harness.make_parser(__doc__)
    parser.add_argument("lengths", type=int, nargs="+")
    options = parser.parse_args()
    torch.set_default_device(options.device)
    if options.device == "cpu":
        backends = [SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]
        harness.report(
            "PyTorch, one at a time", partial(padded, backends, len(options.lengths), options), options
        )
        return
    harness.report("FlashAttention, packed", partial(packed, options), options)
    for name, backend in [
        ("cuDNN", SDPBackend.CUDNN_ATTENTION),
        ("memory-efficient", SDPBackend.EFFICIENT_ATTENTION),
    ]:
        for groups in (1, 2, 4):
            harness.report(f"{name}, {groups} padded", partial(padded, [backend], groups, options), options)


if __name__ == "__main__":
    main()

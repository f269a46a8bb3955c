"""The stepping of `throng bench restaurant_steps` and `multiwoz_steps`, through the Python package."""

import argparse
import itertools
from functools import partial
from typing import Literal

import torch
from harness import Call, make_parser, report

CYCLE = 3


def prepare(options: argparse.Namespace, arrays: Literal["numpy", "torch"]) -> Call:
    import throng  # Where it is missing, `report` says so.

    count = options.environments
    envs = throng.VectorEnv(options.task, count, arrays=arrays, device=options.device, data=options.data)
    width = len(envs.action_names)
    cycle = [
        torch.eye(width, dtype=torch.uint8)[(torch.arange(count) + turn) % width]
        if options.task == "multiwoz"
        else torch.full((count,), turn, dtype=torch.uint8)
        for turn in range(CYCLE)
    ]
    actions = itertools.cycle(
        [each.numpy() if arrays == "numpy" else each.to(options.device) for each in cycle]
    )
    held = envs.reset(seed=0)[0]

    def step() -> None:
        nonlocal held
        held = envs.step(next(actions))[0]

    for _ in range(options.steps):
        step()
    found = float(torch.as_tensor(held).sum(1).double().sum())
    if found != options.sum:
        raise ValueError(f"the observations add up to {found}, and in C++ to {options.sum}")
    return step


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--task", required=True)
    parser.add_argument("--environments", type=int, required=True)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--sum", type=float, required=True)
    options = parser.parse_args()
    report("Python, NumPy", partial(prepare, options, "numpy"), options)
    report("Python, PyTorch", partial(prepare, options, "torch"), options)


if __name__ == "__main__":
    main()

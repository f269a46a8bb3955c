"""The baseline of `throng bench train` and `train_uncached`: the same training, in PyTorch.

Before it is timed, it must play the dialogues that Throng played with the same policy. Afterwards, its
policies must be about as good as Throng's.
"""

import argparse
import json
import sys
from collections.abc import Callable
from functools import partial

import torch
from classifier_torch import Classifier
from harness import DTYPES, make_parser, time_burst
from population.acts import Draw, Stream
from population.graphs import Graphs
from population.keys import at, uniform
from population.learner import Learner
from population.policy import Policy
from population.rollout import Fuse, Rollout
from population.task import Task
from population.understanding import Understanding
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor

# Near-ties may fall the other way, and more of them in bf16.
LEAST_AGREEMENT = {"fp32": 0.998, "bf16": 0.98}
SUCCESS_MARGIN = 3.0


class Training:
    def __init__(self, options: argparse.Namespace, fuse: Fuse) -> None:
        device = options.device
        self.tensors = {name: tensor.to(device) for name, tensor in load_file(options.file).items()}
        with safe_open(options.file, "pt") as file:
            self.settings: dict[str, float] = json.loads(file.metadata()["settings"])
        self.batch = int(self.settings["batch"])
        self.task = task = Task(self.tensors, self.settings, device)
        self.users, seeds = self.tensors["users"].long(), self.tensors["seeds"].long()
        self.run_keys = at(torch.zeros_like(seeds), seeds)[:, None]

        classifier = Classifier(self.tensors).to(device, torch.float16 if device == "cuda" else torch.float32)
        understanding = Understanding(
            task, classifier, len(seeds) * self.batch, cached=bool(self.settings["cached"])
        )
        policy = Policy(task, len(seeds), int(self.settings["hidden"]), DTYPES[options.dtype])
        self.rollout = Rollout(task, policy, understanding, Graphs(device), fuse)
        self.learner = Learner(self.rollout, self.settings, fuse)
        self.turns = task.zeros()

    def reset(self, weights: str) -> None:
        self.rollout.policy.load(self.tensors[weights])
        self.rollout.understanding.forget()
        self.learner.reset()
        self.turns.zero_()

    def play(self, stream: int, first: int, greedy: bool) -> None:
        """Users are drawn uniformly, as Throng draws them."""
        keys = at(at(at(self.run_keys, stream), 0), first + self.task.arange(self.batch))
        speakers = self.users[(uniform(at(at(keys, 0), Draw.USER)) * len(self.users)).long()]
        self.rollout.play(keys, speakers, greedy)

    def train(self) -> None:
        for index in range(int(self.settings["rounds"])):
            self.play(Stream.TRAINING, index * self.batch, greedy=False)
            self.turns += self.rollout.steps.taken.sum()
            self.learner.learn()

    def succeeded(self) -> Tensor:
        steps = self.rollout.steps
        return (steps.taken & (steps.rewards == 1)).any(0)

    def success(self) -> float:
        rates = []
        for first in range(0, 1000, self.batch):
            self.play(Stream.FINAL_TEST, first, greedy=True)
            rates.append(self.succeeded().float().mean())
        return 100 * float(torch.stack(rates).mean())

    def agreement(self, name: str, greedy: bool) -> float:
        """The share of Throng's dialogues that come out the same here: acts heard, actions and verdict."""
        self.reset(f"{name}.weights")
        expected, steps = self.tensors[f"{name}.dialogues"], self.rollout.steps
        same = []
        for first in range(0, expected.shape[1], self.batch):
            self.play(Stream.TEST, first, greedy)
            moves = torch.where(steps.taken, steps.heard << 4 | steps.actions, -1)
            played = torch.cat([moves, self.succeeded()[None]]).T.unflatten(0, (-1, self.batch))
            same.append((played[: len(expected)] == expected[:, first : first + self.batch]).all(2))
        return float(torch.cat(same).float().mean())


def measure(options: argparse.Namespace, fuse: Fuse) -> dict[str, float]:
    training = Training(options, fuse)
    agreement = min(training.agreement("initial", greedy=False), training.agreement("trained", greedy=True))
    if agreement < LEAST_AGREEMENT[options.dtype]:
        raise RuntimeError(f"only {agreement:.2%} of its dialogues are Throng's")
    # On a GPU, the first training compiles and records the graphs.
    for _ in range(2 if options.device == "cuda" else 1):
        training.reset("initial.weights")
        seconds, cpu_seconds = time_burst(training.train, 1, options.device)
    success, expected = training.success(), training.settings["success"]
    print(f"PyTorch: {agreement:.2%} of dialogues as Throng's, {success:.1f}% success", file=sys.stderr)
    if success < expected - SUCCESS_MARGIN:
        raise RuntimeError(f"it reached {success:.1f}% success, and Throng {expected:.1f}%")
    # Times are scaled to the number of turns that Throng played, so that both rates are in turns.
    scale = training.settings["turns"] / int(training.turns)
    return {"seconds": seconds * scale, "cpu_seconds": cpu_seconds * scale}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("file", help="the task, the settings and Throng's results")
    options = parser.parse_args()
    torch.set_float32_matmul_precision("high" if options.dtype == "bf16" else "highest")
    suffix = ", CUDA graphs" if options.device == "cuda" else ""
    variants: dict[str, Callable[..., Callable[..., object]]] = {"PyTorch": lambda function: function}
    if options.shape["compile"]:
        variants["torch.compile"] = partial(torch.compile, fullgraph=True)
    for name, fuse in variants.items():
        try:
            result: dict[str, object] = {**measure(options, fuse)}
        except RuntimeError as error:
            result = {"obstacle": str(error).strip().partition("\n")[0]}
        print(json.dumps({"name": name + suffix, **result}), flush=True)


if __name__ == "__main__":
    main()

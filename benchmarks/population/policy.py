"""A policy for each run, as batched matrix products."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .acts import ACTIONS, has
from .task import Task

VALUE = ACTIONS
OUTPUTS = ACTIONS + 1
ALIGNMENT = 8  # Tensor cores want every extent to be a multiple of this.
# Throng keeps a policy as rows: the outputs' weights, the outputs' bias, the hidden bias, and the inputs.
OUTPUT_BIAS_ROW, HIDDEN_BIAS_ROW = OUTPUTS, OUTPUTS + 1


def aligned(size: int) -> int:
    return size + -size % ALIGNMENT


class Policy:
    """A state is a constant one, the tracked counts, and the counts of the words that can ever be said."""

    def __init__(self, task: Task, runs: int, hidden: int, dtype: torch.dtype) -> None:
        tables = task.tables
        self.dtype = dtype
        sayable = torch.cat([tables["pieces"], tables["marks"], tables["trie"][:, 3]])
        words = tables["tokens"][sayable[sayable >= 0], 1].unique()
        words = words[words >= 0]
        self.first_word = 1 + task.tracked_width
        self.rows = HIDDEN_BIAS_ROW + torch.cat([task.arange(self.first_word), self.first_word + words])
        self.width = aligned(len(self.rows))
        self.word_column = task.zeros(int(tables["tokens"][:, 1].max()) + 1)
        self.word_column[words] = self.first_word + task.arange(len(words))
        self.actions = task.arange(ACTIONS)

        shapes = ((self.width, aligned(hidden)), (aligned(hidden), aligned(OUTPUTS)), (1, aligned(OUTPUTS)))
        self.parameters = [
            torch.zeros(runs, *shape, device=task.device, requires_grad=True) for shape in shapes
        ]
        self.rounded = torch.zeros_like(self.parameters[0], dtype=dtype)

    @torch.no_grad()
    def load(self, weights: Tensor) -> None:
        """Takes [runs, rows, columns] as Throng lays them out. If they are too few, they repeat."""
        first, second, bias = self.parameters
        weights = weights[torch.arange(len(first), device=weights.device) % len(weights)]
        hidden = first.shape[2]
        first[:, : len(self.rows)] = weights[:, self.rows, :hidden]
        second[:, :, :OUTPUTS] = weights[:, :OUTPUTS, :hidden].mT
        bias[:, 0, :OUTPUTS] = weights[:, OUTPUT_BIAS_ROW, :OUTPUTS]
        self.round()

    def round(self) -> None:
        """Refreshes the copy of the first layer that roll-outs use."""
        self.rounded.copy_(self.parameters[0].detach())

    def __call__(self, states: Tensor, allowed: Tensor, first: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probabilities and values of [runs, steps, width] states."""
        _, second, bias = self.parameters
        outputs = torch.baddbmm(bias, torch.bmm(states, first).float().tanh(), second)
        logits = outputs[..., :ACTIONS].masked_fill(~has(allowed[..., None], self.actions), -1e9)
        return F.log_softmax(logits, -1), outputs[..., VALUE]

"""The slot extraction of cpp/dialogue/extraction.hpp, on utterances laid end to end."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .acts import VALUE_SLOTS
from .task import Task

NO_SLOT = VALUE_SLOTS
# A pass marks each phrase that overlaps no longer one. The second finds those that a loser had hidden.
PASSES = 2


class CountCue(NamedTuple):
    words: list[tuple[int, int]]  # Each token, after its distance from the number.
    slot: int


class Extraction(NamedTuple):
    tokens: Tensor  # Delexicalised; a phrase's later tokens become `blank`.
    slots: Tensor  # Where a value is mentioned, its slot; elsewhere `NO_SLOT`.
    values: Tensor


def ahead(values: Tensor, distance: int) -> Tensor:
    """The text ends in separators, so wrapping round is harmless."""
    return values.roll(-distance) if distance != 0 else values


class Extractor:
    def __init__(self, task: Task) -> None:
        tables = task.tables
        self.time_slot = task.time_slot
        self.marks = tables["marks"].clone()
        self.blank = len(tables["tokens"])
        columns = F.pad(tables["tokens"], (0, 0, 0, 1), value=-1).T.contiguous()
        self.classifier_word, self.state_word, roots, self.value, is_number, is_time = columns
        self.is_number, self.is_time = is_number > 0, (is_time > 0) & (task.time_slot >= 0)

        # The trie as a dense table of moves. Its last node is a dead end.
        trie = F.pad(tables["trie"], (0, 0, 0, 1), value=-1)
        self.mark, self.not_after, slot, self.phrase_value, self.characters = trie[:, 3:].T.contiguous()
        self.slot = torch.where(slot < 0, NO_SLOT, slot)
        dead_end = len(trie) - 1
        self.roots = torch.where(roots < 0, dead_end, roots)
        moves = torch.full((len(trie), self.blank + 1), dead_end, dtype=torch.int32)
        nodes, level, self.depth = trie.tolist(), set(self.roots.tolist()), 0
        while level:
            edges = [(node, nodes[node][1] + i) for node in level for i in range(nodes[node][2])]
            for node, child in edges:
                moves[node, nodes[child][0]] = child
            level, self.depth = {child for _, child in edges}, self.depth + 1
        self.moves = moves.to(task.device)

        pieces = tables["pieces"].tolist()
        self.count_cues = [
            CountCue(
                [(i - before_count, pieces[before + i]) for i in range(before_count)]
                + [(i + 1, pieces[after + i]) for i in range(after_count)],
                slot if accepts else NO_SLOT,
            )
            for before, before_count, after, after_count, slot, accepts in tables["count_cues"].tolist()
        ]

    def __call__(self, spoken: Tensor, positions: Tensor) -> Extraction:
        marked = self.is_time[spoken]
        slots = torch.where(marked, self.time_slot, NO_SLOT)
        tokens, values = torch.where(marked, self.marks[self.time_slot], spoken), self.value[spoken]
        absorbed = torch.zeros_like(marked)
        for _ in range(PASSES):
            node, length = self._longest_matches(tokens, marked)
            starts, tails = self._winners(self.characters[node] * (1 << 32) - positions, length)
            tokens = torch.where(starts, self.mark[node], tokens)
            slots = torch.where(starts, self.slot[node], slots)
            values = torch.where(starts, self.phrase_value[node], values)
            marked, absorbed = marked | starts | tails, absorbed | tails

        count_slot = torch.full_like(slots, NO_SLOT)
        for cue in reversed(self.count_cues):
            applies = self.is_number[spoken] & ~marked
            for distance, word in cue.words:
                applies = applies & (ahead(tokens, distance) == word)
            count_slot = torch.where(applies, cue.slot, count_slot)
        counts = count_slot != NO_SLOT
        tokens = torch.where(counts, self.marks[count_slot * counts], tokens)
        return Extraction(
            torch.where(absorbed, self.blank, tokens), torch.where(counts, count_slot, slots), values
        )

    def _longest_matches(self, tokens: Tensor, marked: Tensor) -> tuple[Tensor, Tensor]:
        free, previous = torch.where(marked, self.blank, tokens), ahead(tokens, -1)
        node = best = self.roots[free]
        length = torch.zeros_like(tokens)
        for distance in range(self.depth):
            if distance > 0:
                node = self.moves[node, ahead(free, distance)].long()
            ends = (self.mark[node] >= 0) & (previous != self.not_after[node])
            best, length = torch.where(ends, node, best), torch.where(ends, distance + 1, length)
        return best, length

    def _winners(self, priority: Tensor, length: Tensor) -> tuple[Tensor, Tensor]:
        """The first and the later tokens of the matches that outrank all that they overlap."""
        claim = torch.zeros_like(priority)
        for distance in range(self.depth):
            claim = torch.maximum(claim, ahead(priority * (length > distance), -distance))
        starts, tails = length > 0, torch.zeros_like(length, dtype=torch.bool)
        for distance in range(self.depth):
            starts = starts & ((length <= distance) | (ahead(claim, distance) == priority))
        for distance in range(1, self.depth):
            tails = tails | ahead(starts & (length > distance), -distance)
        return starts, tails

"""The act classifier behind an exact cache, which is a sorted table of 64-bit hashes of its input."""

import torch
from classifier_torch import Classifier
from torch import Tensor

from .acts import MAX_TOKENS
from .keys import at, shift_right
from .task import Task

CAPACITY = 1 << 17
VACANT = (1 << 63) - 1
CHUNK = 1 << 16  # Sentences to a call of the classifier, which bounds cuDNN's workspace.


class Understanding:
    def __init__(self, task: Task, classifier: Classifier, lanes: int, cached: bool) -> None:
        self.classifier, self.cached = classifier, cached
        self.keys, self.acts = task.zeros(CAPACITY), task.zeros(CAPACITY)
        self.words = task.zeros(lanes, MAX_TOKENS + 1)  # The last column takes what is not a word.
        self.lengths, self.hashes, self.predicted = (task.zeros(lanes) for _ in range(3))
        self.waiting = task.zeros(lanes).bool()

    def forget(self) -> None:
        self.keys.fill_(VACANT)

    def look_up(self, words: Tensor, lane: Tensor, live: Tensor, needed: Tensor) -> None:
        """Takes the word (or -1) and the lane at each position. Lanes with no answer yet are left waiting."""
        is_word = words >= 0
        lengths = torch.zeros_like(self.lengths).scatter_add(0, lane, is_word.long())
        place = is_word.cumsum(0) - 1 - (lengths.cumsum(0) - lengths)[lane]
        self.lengths.copy_(lengths)
        self.words.index_put_((lane, torch.where(is_word, place, MAX_TOKENS)), words)
        if not self.cached:
            self.waiting.copy_(live)
            return
        hashes = shift_right(
            torch.zeros_like(lengths).scatter_add(0, lane, at(place << 32, words) * is_word), 2
        )
        entry = torch.searchsorted(self.keys, hashes).clamp(max=CAPACITY - 1)
        self.hashes.copy_(hashes)
        self.predicted.copy_(self.acts[entry])
        self.waiting.copy_(live & needed & (self.keys[entry] != hashes))

    def serve(self) -> None:
        """Classifies for the lanes that wait. Its sizes depend on the data, so it runs outside the graphs."""
        lanes = self.waiting.nonzero()[:, 0]
        if len(lanes) == 0:
            return
        if not self.cached:
            self.predicted[lanes] = self._classify(lanes)
            return
        hashes, which = self.hashes[lanes].unique(return_inverse=True)
        acts = self._classify(torch.empty_like(hashes).scatter_(0, which, lanes))
        self.predicted[lanes] = acts[which]
        keys, order = torch.cat([self.keys, hashes]).sort()
        self.acts.copy_(torch.cat([self.acts, acts])[order[:CAPACITY]])
        self.keys.copy_(keys[:CAPACITY])

    def _classify(self, lanes: Tensor) -> Tensor:
        parts = [self.classifier(self.words[part], self.lengths[part]) for part in lanes.split(CHUNK)]
        return torch.cat(parts).argmax(1)

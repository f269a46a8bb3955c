"""The act classifier in PyTorch. Throng's weight files have this module's names and layouts."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

PADDED = ("embedding.weight", "gru.weight_ih_l0", "gru.weight_ih_l0_reverse")


class Classifier(nn.Module):
    def __init__(self, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        vocabulary, width = tensors["embedding.weight"].shape
        classes, features = tensors["head.weight"].shape
        padding = -width % 8  # For tensor cores.
        self.embedding = nn.Embedding(vocabulary, width + padding)
        self.gru = nn.GRU(width + padding, features // 2, num_layers=2, bidirectional=True)
        self.head = nn.Linear(features, classes)
        self.load_state_dict(
            {name: F.pad(tensors[name], (0, padding if name in PADDED else 0)) for name in self.state_dict()}
        )
        self.requires_grad_(False).eval()

    def forward(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        """The logits of [sentences, positions] tokens, which are sorted and packed on their own device."""
        sorted_lengths, order = lengths.clamp(min=1).sort(descending=True)
        longest = int(sorted_lengths[0])
        present = torch.arange(longest, device=tokens.device)[:, None] < sorted_lengths
        inputs = self.embedding(tokens[order, :longest].T[present].clamp(min=0))
        _, finals = self.gru(PackedSequence(inputs, present.sum(1).cpu(), order))
        logits: Tensor = self.head(torch.cat([finals[2], finals[3]], dim=1) * (lengths > 0)[:, None])
        return logits

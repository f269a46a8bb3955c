"""The act classifier in PyTorch. Its `state_dict` has the names and layouts of Throng's weight files."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence


class Classifier(nn.Module):
    def __init__(self, tensors: dict[str, Tensor]) -> None:
        super().__init__()
        vocabulary, width = tensors["embedding.weight"].shape
        classes, features = tensors["head.weight"].shape
        self.embedding = nn.Embedding(vocabulary, width)
        self.gru = nn.GRU(width, features // 2, num_layers=2, bidirectional=True)
        self.head = nn.Linear(features, classes)
        self.load_state_dict({name: tensors[name] for name in self.state_dict()})
        self.requires_grad_(False).eval()

    def forward(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        """Logits of [sentences, positions] tokens. Packing reads the lengths on the host."""
        packed = pack_padded_sequence(
            tokens, lengths.clamp(min=1).cpu(), batch_first=True, enforce_sorted=False
        )
        _, finals = self.gru(PackedSequence(self.embedding(packed.data.clamp(min=0)), *packed[1:]))
        logits: Tensor = self.head(torch.cat([finals[2], finals[3]], dim=1) * (lengths > 0)[:, None])
        return logits

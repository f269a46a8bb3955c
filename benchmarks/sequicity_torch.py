"""The baseline of `throng bench sequicity`: batched greedy decoding in PyTorch, checked against Throng.

Recurrences with no attention run in `nn.GRU`, keys are computed once, and a sentence that has ended leaves
the batch.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from harness import make_parser, report
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

START, SPAN_END, SENTENCE_END = 0, 1, 2
STEPS_BETWEEN_CHECKS = 4  # Asking which sentences have ended waits for the device.


@dataclass
class Source:
    words: Tensor  # [turns, positions], padded with -1.
    states: Tensor


class Sequicity:
    def __init__(self, tensors: dict[str, Tensor]) -> None:
        self.weights = tensors
        self.hidden = tensors["span.vectors"].shape[1]
        parts = [
            tensors[f"encoder.{layer}.{kind}"].chunk(2)
            for kind in ("weight", "bias")
            for layer in ("input", "recurrent")
        ]
        self.encoder = self.make_gru([part[way] for way in range(2) for part in parts])
        self.readers = [
            self.make_gru(
                [
                    tensors[f"{name}.input.weight"],
                    tensors[f"{name}.recurrent.weight"].T,
                    tensors[f"{name}.input.bias"],
                    tensors[f"{name}.recurrent.bias"],
                ]
            )
            for name in ("act.input", "act.span", "act.goal")
            if f"{name}.input.weight" in tensors
        ]
        self.tables = {
            name: self.affine(f"{name}.input", tensors[f"{name}.embedding"])
            for name in ("span", "sentence")
            if f"{name}.embedding" in tensors
        }

    def make_gru(self, values: list[Tensor]) -> nn.GRU:
        gru = nn.GRU(values[0].shape[1], self.hidden, batch_first=True, bidirectional=len(values) > 4)
        gru.load_state_dict(dict(zip(gru.state_dict(), values, strict=True)))
        return gru.to(values[0].device)

    def affine(self, name: str, x: Tensor) -> Tensor:
        return F.linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def encode(self, words: Tensor, noise: Tensor) -> tuple[Source, Tensor]:
        lengths = (words >= 0).sum(1).clamp(min=1).cpu()
        words = words[:, : int(lengths.max())]
        inputs = self.weights["encoder.embedding"][words.clamp(min=0)]
        packed = pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
        outputs, finals = self.encoder(packed, noise.transpose(0, 1).contiguous())
        forwards, backwards = pad_packed_sequence(outputs, batch_first=True)[0].chunk(2, dim=2)
        return Source(words, forwards + backwards), finals[0]

    def step(self, name: str, word: Tensor, state: Tensor, fixed: list[Tensor]) -> tuple[Tensor, Tensor]:
        copy_words, copy_keys, copy_mask, *looks = fixed
        products = torch.addmm(
            self.weights[f"{name}.recurrent.bias"], state, self.weights[f"{name}.recurrent.weight"]
        ).split(self.hidden, dim=1)
        contexts = []
        for i, vector in enumerate(self.weights[f"{name}.vectors"]):
            keys, values, mask = looks[3 * i : 3 * i + 3]
            shares = ((keys + products[3 + i][:, None]).tanh_() @ vector + mask).softmax(1)
            contexts.append((shares[:, None] @ values)[:, 0])
        seen = torch.cat(contexts, 1)
        gates = torch.addmm(self.tables[name][word], seen, self.weights[f"{name}.context"]).chunk(3, dim=1)
        candidate = torch.addcmul(gates[2], (gates[0] + products[0]).sigmoid_(), products[2]).tanh_()
        state = candidate.lerp(state, (gates[1] + products[1]).sigmoid_())
        logits = self.affine(f"{name}.output", torch.cat([state, seen], 1))
        shares = torch.cat([logits, (copy_keys @ state[:, :, None])[:, :, 0] + copy_mask], 1).softmax(1)
        generated, copied = shares.split([logits.shape[1], copy_words.shape[1]], dim=1)
        return generated.scatter_add(1, copy_words, copied).argmax(1), state

    def decode(
        self, name: str, state: Tensor, attended: list[Source], copied: list[Source]
    ) -> tuple[Tensor, Tensor]:
        """The words, padded with -1, and the state that wrote each."""
        end, longest = SPAN_END if name == "span" else SENTENCE_END, self.weights[f"expected.{name}"].shape[1]
        copy_words = torch.cat([source.words for source in copied], 1)
        copy_keys = [self.affine(f"{name}.copy{i}", source.states).tanh_() for i, source in enumerate(copied)]
        fixed = [copy_words.clamp(min=0), torch.cat(copy_keys, 1), (copy_words >= 0).float().log()]
        for i, source in enumerate(attended):
            keys = F.linear(source.states, self.weights[f"{name}.key{i}"])
            fixed += [keys, source.states, (source.words >= 0).float().log()]
        rows = torch.arange(len(state), device=state.device)
        words = rows.new_full((len(state), longest), -1)
        states = state.new_zeros(len(state), longest, self.hidden)
        word = torch.full_like(rows, START)
        for position in range(longest):
            word, state = self.step(name, word, state, fixed)
            words[rows, position], states[rows, position] = word, state
            if (position + 1) % STEPS_BETWEEN_CHECKS == 0:
                going = (words[rows] != end).all(1).nonzero()[:, 0]
                if len(going) == 0:
                    break
                if len(going) < len(rows):
                    rows, word, state, *fixed = (tensor[going] for tensor in (rows, word, state, *fixed))
        ends = (words == end).long()
        return words.masked_fill(ends.cumsum(1) > ends, -1), states

    def answer(self) -> dict[str, Tensor]:
        noise = self.weights["noise"].chunk(3, dim=1)
        (before, _), (given, given_final), (goal, goal_final) = (
            self.encode(self.weights[name].long(), start)
            for name, start in zip(("before", "input", "goal"), noise, strict=True)
        )
        heard = Source(torch.cat([before.words, given.words], 1), torch.cat([before.states, given.states], 1))
        words, states = self.decode("span", given_final, [heard], [before, given])
        read = F.pad(words[:, :-1], (1, 0), value=START).masked_fill(words < 0, -1)
        span = Source(read, states)
        span_final = states[torch.arange(len(words), device=words.device), (words >= 0).sum(1) - 1]
        if not self.readers:
            sentence, _ = self.decode("sentence", span_final, [given, span, goal], [goal, span])
            return {"span": words, "sentence": sentence}
        finals = []
        starts = (given_final, span_final, goal_final)
        for reader, source, start in zip(self.readers, (given, span, goal), starts, strict=True):
            lengths = (source.words >= 0).sum(1).cpu()
            packed = pack_padded_sequence(source.states, lengths, batch_first=True, enforce_sorted=False)
            finals.append(reader(packed, start[None].contiguous())[1][0])
        hidden = self.affine("act.hidden", torch.cat(finals, 1)).tanh_()
        return {"span": words, "act": self.affine("act.output", hidden).argmax(1)}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("file", help="weights, prompts padded with -1, their noise, and Throng's answers")
    options = parser.parse_args()
    torch.backends.cudnn.allow_tf32 = False  # Throng keeps 16 bits of each input, and TF32 only 11.
    tensors = load_file(options.file, device=options.device)
    model = Sequicity(tensors)
    with torch.inference_mode():
        for name, found in model.answer().items():
            others = int((found != tensors[f"expected.{name}"]).view(len(found), -1).any(1).sum())
            # Near-ties may fall either way.
            assert others <= 1 + len(found) // 1000, f"{others} of {len(found)} {name}s are not Throng's"
        report("PyTorch", lambda: model.answer, options)


if __name__ == "__main__":
    main()

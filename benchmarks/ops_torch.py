"""PyTorch's time for the forward and backward passes of each case of `throng bench`."""

from collections.abc import Callable

import harness
import torch
from harness import Call
from torch import Tensor
from torch.nn import functional


class Cases:
    """A method for each case, under its name."""

    def __init__(self, sizes: dict[str, int], dtype: torch.dtype) -> None:
        self.sizes = sizes
        self.dtype = dtype

    def leaf(self, *axes: str) -> Tensor:
        return torch.randn([self.sizes[axis] for axis in axes], dtype=self.dtype, requires_grad=True)

    def ids(self, bound: str) -> Tensor:
        return torch.randint(self.sizes[bound], (self.sizes["rows"],))

    @staticmethod
    def passes(forward: Callable[..., Tensor], *leaves: Tensor) -> Call:
        with torch.no_grad():
            seed = torch.randn_like(forward(*leaves))
        return lambda: torch.autograd.grad(forward(*leaves), leaves, seed)

    def unary(self, forward: Callable[[Tensor], Tensor]) -> Call:
        return self.passes(forward, self.leaf("rows", "cols"))

    def linear(self) -> Call:
        x, weight, bias = self.leaf("rows", "inputs"), self.leaf("outputs", "inputs"), self.leaf("outputs")
        return self.passes(functional.linear, x, weight, bias)

    def linear_untransposed(self) -> Call:
        x, weight, bias = self.leaf("rows", "inputs"), self.leaf("inputs", "outputs"), self.leaf("outputs")
        return self.passes(torch.addmm, bias, x, weight)

    def relu(self) -> Call:
        return self.unary(torch.relu)

    def tanh(self) -> Call:
        return self.unary(torch.tanh)

    def gelu(self) -> Call:
        return self.unary(lambda x: functional.gelu(x, approximate="tanh"))

    def dropout(self) -> Call:
        return self.unary(lambda x: functional.dropout(x, 0.1))

    def add_swapped(self) -> Call:
        return self.unary(lambda x: x + x.roll(-(x.shape[1] // 2), 1))

    def embedding(self) -> Call:
        ids = self.ids("vocabulary")
        return self.passes(lambda table: functional.embedding(ids, table), self.leaf("vocabulary", "cols"))

    def cross_entropy(self) -> Call:
        targets = self.ids("cols")
        return self.unary(lambda logits: functional.cross_entropy(logits, targets, reduction="none"))

    def add_norm(self) -> Call:
        def forward(branch: Tensor, other: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
            def drop(x: Tensor) -> Tensor:
                return functional.dropout(x, self.sizes["dropout"] / 100)

            def norm(x: Tensor) -> Tensor:
                return functional.layer_norm(x, gain.shape, gain.float(), bias.float()).to(self.dtype)

            stream = drop(branch).float()
            return norm(stream + drop(norm(stream)) + drop(other))

        return self.passes(
            forward,
            self.leaf("rows", "cols"),
            self.leaf("rows", "cols"),
            self.leaf("cols"),
            self.leaf("cols"),
        )

    def linear_gelu(self) -> Call:
        leaves = self.leaf("outputs"), self.leaf("rows", "inputs"), self.leaf("inputs", "outputs")
        return self.passes(lambda *terms: functional.gelu(torch.addmm(*terms), approximate="tanh"), *leaves)

    def output_loss(self) -> Call:
        targets = self.ids("outputs")
        self.sizes["padded"] = -(-self.sizes["outputs"] // 64) * 64

        def forward(x: Tensor, weight: Tensor) -> Tensor:
            return functional.cross_entropy(functional.linear(x, weight), targets, reduction="none")

        return self.passes(forward, self.leaf("rows", "inputs"), self.leaf("padded", "inputs"))

    def source_attention(self) -> Call:
        """On padded sentences, as PyTorch's users write it."""
        longest = self.sizes["source"]
        lengths = longest - torch.arange(self.sizes["sentences"]) % (longest + 1)
        seen = (torch.arange(longest) < lengths[:, None])[:, None, :]

        def forward(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
            return functional.scaled_dot_product_attention(queries, keys, values, seen, scale=1.0)

        keys, values = (self.leaf("sentences", "source", "cols") for _ in range(2))
        return self.passes(forward, self.leaf("sentences", "steps", "cols"), keys, values)

    def greedy_choice(self) -> Call:
        scores = self.leaf("rows", "vocabulary").detach()
        table = self.leaf("vocabulary", "cols")
        return self.passes(lambda rows: functional.embedding(scores.argmax(1), rows), table)

    def adam(self) -> Call:
        weights = torch.randn(self.sizes["size"], requires_grad=True)
        weights.grad = torch.randn_like(weights)
        kind = torch.optim.AdamW if self.sizes["decoupled"] else torch.optim.Adam
        optimizer = kind([weights], weight_decay=0.1, fused=True, capturable=weights.is_cuda)

        def step() -> None:
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            optimizer.step()
            optimizer.zero_grad(set_to_none=False)

        return step


def main() -> None:
    parser = harness.make_parser(__doc__)
    parser.add_argument("case")
    options = parser.parse_args()
    torch.set_default_device(options.device)
    prepare = getattr(Cases(options.shape, harness.DTYPES[options.dtype]), options.case)
    harness.report("PyTorch", lambda: harness.as_graph(prepare(), options.device), options)


if __name__ == "__main__":
    main()

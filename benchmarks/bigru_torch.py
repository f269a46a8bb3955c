"""The CPU baseline of `throng bench bigru`: torch.nn.GRU on packed sentences, checked against Throng."""

import torch
from classifier_torch import Classifier
from harness import make_parser, report
from safetensors.torch import load_file

TOLERANCE = 1e-5  # Both compute in fp32, and the logits are below one.


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("file", help="weights, tokens padded with -1, and Throng's logits")
    options = parser.parse_args()
    tensors = load_file(options.file)
    model = Classifier(tensors)
    tokens = tensors["tokens"].long()
    lengths = (tokens >= 0).sum(1)
    with torch.inference_mode():
        torch.testing.assert_close(model(tokens, lengths), tensors["logits"], rtol=0, atol=TOLERANCE)
        report("PyTorch nn.GRU", lambda: lambda: model(tokens, lengths).argmax(1), options)


if __name__ == "__main__":
    main()

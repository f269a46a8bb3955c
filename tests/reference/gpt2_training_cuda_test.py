"""The kernels match transformers in fp32, and in bf16 are as near to that as PyTorch's own bf16 is."""

from gpu import skip_without_gpu

SLACK = 1.5


def main() -> None:
    skip_without_gpu()
    import gpt2_comparison as comparison

    batches = comparison.make_batches(steps=1)
    exact = comparison.ask_transformers(batches)
    # A product may run one fp32 sum down the whole vocabulary, which alone moves some gradients by 8e-4.
    comparison.check_fp32(comparison.ask_throng("cuda", "fp32", batches), exact, gradient_limit=2e-3)

    def errors(answer: comparison.Tensors) -> dict[str, float]:
        names = list(comparison.gradient_names(exact))
        gradients = [comparison.relative_error(answer[name], exact[name]) for name in names]
        return {
            "logits": comparison.relative_error(answer["logits"], exact["logits"]),
            "gradients": sum(gradients) / len(names),
        }

    ours = errors(comparison.ask_throng("cuda", "bf16", batches[:1]))
    theirs = errors(comparison.ask_transformers(batches[:1], autocast=True))
    for what, error in ours.items():
        comparison.check(
            f"bf16 {what}, relative error beside PyTorch's {theirs[what]:.3g}", error, SLACK * theirs[what]
        )


if __name__ == "__main__":
    main()

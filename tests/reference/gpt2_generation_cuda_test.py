"""Decoding on a GPU matches transformers in fp32, and in bf16 is as near to that as PyTorch's own bf16 is."""

from gpu import skip_without_gpu

SLACK = 1.5


def main() -> None:
    skip_without_gpu()
    from gpt2_comparison import check, load_model, model_folder, relative_error, torch
    from gpt2_generation import PROMPTS, check_fp32, generate, last_logits, logits_of

    prompts = PROMPTS[2:5]
    model = load_model()
    replies = generate(model_folder(), prompts, 4, "--device", "cuda", "--logits", "--log-probs")
    check_fp32(model, replies, 4)

    # Most of the error of a row of logits is one shift of them all, so it takes many rows to measure.
    words = PROMPTS[1].split()
    prefixes = [" ".join(words[:count]) for count in range(1, 17)]
    bf16 = ("--device", "cuda", "--dtype", "bf16", "--logits")
    batched = generate(model_folder(), prefixes, 0, *bf16)
    alone = generate(model_folder(), prefixes, 0, *bf16, "--batch", "1")
    exact = last_logits(model, batched)
    with torch.autocast("cpu", torch.bfloat16):
        autocast = last_logits(model, batched)
    for what, view in [("logits", lambda x: x), ("log-probabilities", lambda x: x.log_softmax(-1))]:
        theirs = relative_error(view(autocast), view(exact))
        for path, found in [("batched", batched), ("one at a time", alone)]:
            ours = relative_error(view(logits_of(found)), view(exact))
            check(f"bf16 {what}, {path}, relative error beside PyTorch's {theirs:.3g}", ours, SLACK * theirs)


if __name__ == "__main__":
    main()

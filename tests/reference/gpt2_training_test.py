"""The CPU backend's logits, gradients and loss curve equal transformers', which loads what is tuned."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import gpt2_comparison as comparison


def check_tuned_model() -> None:
    """A compact vocabulary with an added token changes the most: the weights' shapes and the tokenizer."""
    text = comparison.TEXTS[1].replace("Ely", "<place>")
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, "texts.jsonl"), Path(folder, "run")
        data.write_text(json.dumps({"text": text}))
        settings = [
            f"data.train={data}",
            f"data.validation={data}",
            "training.epochs=1",
            "training.warmup_steps=0",
            "model.compact_vocabulary=true",
            'model.added_tokens=["<place>"]',
        ]
        command = [os.environ["THRONG_BINARY"], "run", "configs/tune/distilgpt2.toml", *settings]
        subprocess.run([*command, "--out", out, "--device", "cpu"], check=True)
        expected = json.loads((out / "results.json").read_text())["best"]["validation_loss"]
        tokenizer = comparison.transformers.AutoTokenizer.from_pretrained(out / "checkpoints" / "best")
        model = comparison.transformers.AutoModelForCausalLM.from_pretrained(out / "checkpoints" / "best")
        ids = comparison.torch.tensor([[*tokenizer.encode(text), model.config.eos_token_id]])
        comparison.check(
            "tuned model's loss in transformers", abs(model(ids, labels=ids).loss.item() - expected), 1e-4
        )
        assert len(tokenizer) == model.config.vocab_size < 1000
        assert tokenizer.decode(tokenizer.encode(comparison.TEXTS[0])) == comparison.TEXTS[0]


def check_tree(whole: comparison.Batch) -> None:
    """Two replies on one context, against transformers on the two paths. The context is learnt once."""
    fork = 12
    first, other = ({key: values[:30] for key, values in one.items()} for one in whole)
    second = {key: values[fork:] for key, values in other.items()}
    path = {"ids": first["ids"][:fork] + second["ids"], "weights": [0.0] * fork + second["weights"]}
    theirs = comparison.ask_transformers([[first, path]])
    theirs["logits"] = comparison.torch.cat([theirs["logits"][:30], theirs["logits"][30 + fork :]])
    print("A tree:")
    comparison.check_fp32(
        comparison.ask_throng("cpu", "fp32", [[first, {**second, "parent": fork - 1}]]), theirs
    )


def main() -> None:
    batches = comparison.make_batches(steps=20)
    comparison.check_fp32(comparison.ask_throng("cpu", "fp32", batches), comparison.ask_transformers(batches))
    check_tree(batches[0])
    check_tuned_model()


if __name__ == "__main__":
    main()

"""Token ids, logits, greedy text and sampling probabilities equal transformers'."""

import json
import os
import random
import subprocess
import tempfile
import zipfile
from pathlib import Path

from gpt2_comparison import check, load_model, model_folder, torch, transformers
from gpt2_generation import PROMPTS, check_equal, check_fp32, generate

CPU = ("--device", "cpu")
AWKWARD = [
    "",
    "café naïve ÅNGSTRÖM cafe\u0301 straße ǅ",
    "👩‍👩‍👧‍👦 🍣🇬🇧 ❤️ 👍🏽",
    "寿司が食べたい。我想订一个房间，한국어 ไทย हिन्दी العربية",
    "  two  spaces   three \t tab\n\n\nlines \r\n end   ",
    "no\u00a0break\u2003em\u3000wide\u180emongolian \u180e \u0085next\u001c \u001fsep\u2028line\u200b\ufeff",
    "I'm we'll they'RE it's's 'tis ’s '' 'd'",
    "12345678901234567890 3.14 ½ ²³ ٤٥ Ⅷ 1st",
    "\x00\x01\x7f \x1b[0m",
    "a<|endoftext|>b <|endoftext|> <|endoftext",
    "<sos_u> i want [value_name] 's  [value] <eos_u><eos_u>x  <left>  <right>  y é tok hello world hellos",
    "a" * 5000 + " " * 3000 + "!?" * 1000,
]


def mixed_texts(count: int) -> list[str]:
    """Pieces of the awkward texts, joined at random."""
    draws = random.Random(0)

    def piece() -> str:
        text = draws.choice(AWKWARD[1:-1])
        start = draws.randrange(len(text))
        return text[start : start + draws.randrange(1, 14)]

    return ["".join(piece() for _ in range(6)) for _ in range(count)]


def check_ids(what: str, folder: Path, texts: list[str]) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    ours = [reply["prompt_ids"] for reply in generate(folder, texts, 0)]
    check_equal(what, ours, [one.ids for one in tokenizer.backend_tokenizer.encode_batch_fast(texts)])


def check_multiwoz() -> None:
    default = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "throng", "data")
    archive = Path(os.environ.get("THRONG_DATA", default), "multiwoz21", "MultiWOZ_2.1.zip")
    if not archive.exists():
        print("skipped the MultiWOZ utterances: run `throng data fetch` or set THRONG_DATA")
        return
    texts = []

    def take(entry: dict[str, object]) -> None:
        if "text" in entry:
            texts.append(entry["text"])

    json.loads(zipfile.ZipFile(archive).read("MultiWOZ_2.1/data.json"), object_hook=take)
    assert len(texts) > 140_000
    check_ids("ids of the MultiWOZ utterances", model_folder(), texts)


def check_distilgpt2() -> None:
    model = load_model()
    replies = generate("distilbert/distilgpt2", PROMPTS, 24, *CPU, "--logits", "--log-probs")
    check_fp32(model, replies, 24)
    tokenizer = transformers.AutoTokenizer.from_pretrained(model_folder())
    check_equal(
        "texts", [reply["text"] for reply in replies], [tokenizer.decode(reply["ids"]) for reply in replies]
    )
    plain = generate(model_folder(), PROMPTS[3:5], 24, *CPU, "--drafts", "0", "--batch", "1")
    check_equal("plain beside speculative", [r["ids"] for r in plain], [r["ids"] for r in replies[3:5]])

    options = ["--temperature", "0.8", "--top-k", "40", "--top-p", "0.9", "--log-probs", "--ignore-end"]
    [reply] = generate(model_folder(), ["Hello"], 16, *CPU, *options)
    ids = torch.tensor(reply["prompt_ids"] + reply["ids"])
    scores = model(ids[None]).logits[0, :-1].detach() / 0.8
    scores = transformers.TopPLogitsWarper(0.9)(None, transformers.TopKLogitsWarper(40)(None, scores))
    expected = scores.log_softmax(-1).gather(1, ids[1:, None])[:, 0]
    check("sampled log-probabilities", (expected - torch.tensor(reply["log_probs"])).abs().max().item(), 1e-3)


def check_other_folders(folder: Path) -> None:
    """Small models that transformers saves, with added tokens, in each type and in shards."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(model_folder())
    stripping = [
        transformers.AddedToken("<left>", lstrip=True),
        transformers.AddedToken("<right>", rstrip=True),
    ]
    tokenizer.add_tokens(["<sos_u>", "<eos_u>", "[value_name]", "[value]", "é tok", "hello", *stripping])
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"vocab_size": len(tokenizer), "n_embd": 24, "n_layer": 2, "n_head": 3, "initializer_range": 0.3}
    unusual = {"tie_word_embeddings": False, "scale_attn_by_inverse_layer_idx": True, "n_inner": 50}
    for dtype, settings, shard in [(torch.float16, {}, "1GB"), (torch.bfloat16, unusual, "3MB")]:
        (folder / "model.safetensors").unlink(missing_ok=True)
        model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes, **settings)).to(dtype)
        model.save_pretrained(folder, max_shard_size=shard)
        check_fp32(
            model.float().eval(), generate(folder, AWKWARD[-3:-1], 4, *CPU, "--logits", "--log-probs"), 4
        )
    check_ids("ids with added tokens", folder, AWKWARD + mixed_texts(2000))


def check_saved_folder(folder: Path) -> None:
    """transformers loads a model that Throng trained from scratch, with the vocabulary that it learnt."""
    data = folder / "texts.jsonl"
    data.write_text("".join(json.dumps({"text": text}) + "\n" for text in 2 * (PROMPTS[:3] + AWKWARD[1:4])))
    settings = [f"data.train={data}", f"data.validation={data}", "training.epochs=2", "model.vocabulary=500"]
    command = [os.environ["THRONG_BINARY"], "run", "configs/tune/small.toml", *settings]
    subprocess.run([*command, "--out", folder / "run", *CPU], check=True)
    saved = folder / "run" / "checkpoints" / "best"
    check_ids("ids with a learnt vocabulary", saved, PROMPTS + AWKWARD)
    model = transformers.AutoModelForCausalLM.from_pretrained(saved)
    check_fp32(model, generate(saved, PROMPTS[1:4], 4, *CPU, "--logits", "--log-probs"), 4)


def check_refusals(folder: Path) -> None:
    cases = [
        ('{"prompt": "a"}\n{"prompt": ""}', [], "line 2: the prompt is empty"),
        (json.dumps({"prompt": " a" * 1024}), [], "the prompt has 1024 tokens"),
        ('{"text": "a"}', [], '{"prompt": "Hello"}'),
        ('{"prompt": "a', [], "line 1 is not valid JSON"),
        ("\n", [], "holds no prompts"),
        ('{"prompt": "a"}', ["--top-k", "5"], "need a --temperature"),
        ('{"prompt": "a"}', ["--stop", "two words"], "is 2 tokens"),
    ]
    for lines, options, message in cases:
        command = [os.environ["THRONG_BINARY"], "generate", "--model", folder, "--prompts", "-", *options]
        done = subprocess.run(command, input=lines, capture_output=True, text=True, check=False)
        assert (done.returncode, done.stdout) == (1, "") and message in done.stderr, done
    [reply] = generate(folder, [" a" * 1022], 5, *CPU)
    assert (len(reply["ids"]), reply["finish"]) == (2, "context"), reply


def main() -> None:
    transformers.logging.disable_progress_bar()
    check_ids("ids of awkward text", model_folder(), AWKWARD + mixed_texts(2000))
    check_multiwoz()
    check_distilgpt2()
    with tempfile.TemporaryDirectory() as folder:
        check_other_folders(Path(folder))
        check_refusals(Path(folder))
        check_saved_folder(Path(folder))


if __name__ == "__main__":
    main()

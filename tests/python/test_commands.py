"""Experiments, tests of policies, the scorers and the bandit."""

import gzip
import json
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import throng

SMALL = {"seeds": 1, "dialogues": 1000, "strategies": ["adaptive"], "test": {"final_dialogues": 100}}


def test_a_run_is_the_commands(tmp_path: Path, command: Callable[..., Any]) -> None:
    ours = throng.run("quickstart", tmp_path / "a", SMALL | {"seeds": np.int64(1)}, device="cpu")
    overrides = ["seeds=1", "dialogues=1000", "strategies=adaptive", "test.final_dialogues=100"]
    theirs = command("run", "quickstart.toml", *overrides, "--out", tmp_path / "b")
    assert ours["runs"] == theirs["runs"] != []
    assert (tmp_path / "a/report.html").exists()
    assert throng.run("quickstart", tmp_path / "a", SMALL, resume=True, device="cpu") == ours


@pytest.mark.parametrize(
    ("config", "settings", "cause"),
    [
        ("quickstrat", {}, "must/agenda, .*quickstart"),
        ("quickstart", {"sedes": 1}, "sedes"),
        ("quickstart", {"seeds": "many"}, "seeds must be a whole number"),
        ("quickstart", {"task": 'a "b"\né'}, 'no task "a "b"\né"'),
    ],
)
def test_bad_input_is_an_error_and_leaves_nothing(
    tmp_path: Path, config: str, settings: dict, cause: str
) -> None:
    with pytest.raises(throng.Error, match=cause):
        throng.run(config, tmp_path / "run", settings, device="cpu")
    assert not (tmp_path / "run").exists()


def interrupt_when(ready: Callable[[], bool]) -> threading.Thread:
    """The thread gets to do this only if the engine has released the GIL."""

    def wait() -> None:
        while not ready():
            time.sleep(0.002)
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    thread = threading.Thread(target=wait, daemon=True)
    thread.start()
    return thread


def test_ctrl_c_saves_a_run_and_gives_the_handler_back(tmp_path: Path) -> None:
    settings = SMALL | {"dialogues": 100_000, "engine.save_seconds": 0.01}
    interrupt_when((tmp_path / "a/checkpoints/state.safetensors").exists)
    with pytest.raises(KeyboardInterrupt, match="resume=True"):
        throng.run("quickstart", tmp_path / "a", settings, device="cpu")
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    resumed = throng.run("quickstart", tmp_path / "a", settings, resume=True, device="cpu")
    assert resumed["runs"] == throng.run("quickstart", tmp_path / "b", settings, device="cpu")["runs"]


def test_ctrl_c_stops_an_evaluation() -> None:
    start = time.process_time()
    interrupt_when(lambda: time.process_time() > start + 0.3)
    with pytest.raises(KeyboardInterrupt):
        throng.evaluate("rule", "sample", dialogues=100_000_000, device="cpu")
    # All of it would take several minutes.
    assert time.process_time() < start + 30


def test_an_evaluation_is_the_commands(command: Callable[..., Any]) -> None:
    ours = throng.evaluate("rule", "sample", ["casual"], dialogues=300, seed=4, language=True, device="cpu")
    options = ["--task", "sample", "--users", "casual", "--dialogues", 300, "--seed", 4, "--language"]
    assert ours == command("eval", "--policy", "rule", *options)


def test_a_python_policy_plays_the_same_whatever_its_batch() -> None:
    sizes = []

    def last_allowed(observations: np.ndarray, masks: np.ndarray) -> list[int]:
        sizes.append(len(observations))
        return [np.flatnonzero(mask[:4])[-1] for mask in masks]

    whole, parts = (
        throng.evaluate(last_allowed, "sample", dialogues=20, batch=batch, transcripts=True, device="cpu")
        for batch in (4096, 7)
    )
    assert whole == parts
    assert set(sizes) == {60, 7, 4}
    assert len(whole["transcripts"]) == 60


def test_a_forbidden_action_fails_its_dialogue() -> None:
    scores = throng.evaluate(lambda _, masks: masks.argmin(1), "sample", "formal", dialogues=50, device="cpu")
    assert scores["failures"]["formal"]["wrong_answer"] == 100


def test_a_policys_own_exception_comes_through() -> None:
    with pytest.raises(ZeroDivisionError):
        throng.evaluate(lambda *_: 1 // 0, "sample", device="cpu")


def test_a_multiwoz_checkpoint_plays_the_same_in_numpy(tmp_path: Path, data: Path) -> None:
    load_file = pytest.importorskip("safetensors.numpy").load_file
    small = {"updates": 1, "learner.lanes": 128, "imitation.updates": 200, "learner.learning_rate": 0}
    small |= {"test": {"every": 1, "dialogues": 10, "final_dialogues": 10}}
    throng.run("multiwoz/ppo", tmp_path / "run", small, device="cpu", data=data)
    (file,) = (tmp_path / "run").glob("checkpoints/*/*/last.safetensors")
    weights = load_file(file)

    def network(x: np.ndarray, masks: np.ndarray) -> np.ndarray:
        for layer in range(3):
            x = (x.clip(0) @ weights[f"policy.{layer}.weight"].T) + weights[f"policy.{layer}.bias"]
        return x > 0

    options = {"dialogues": 50, "batch": 32, "transcripts": True, "device": "cpu", "data": data}
    theirs, ours = (
        throng.evaluate(each, "multiwoz", ["agenda", "terse"], **options) for each in (file, network)
    )
    assert ours == theirs
    assert ours["success"]["agenda"] > 10


@pytest.mark.parametrize("scorer", ["standard", "ubar"])
def test_scores_are_the_commands(
    tmp_path: Path, data: Path, command: Callable[..., Any], scorer: str
) -> None:
    booked = json.loads(
        gzip.decompress((data / "multiwoz-eval/standard/booked_domains.json.gz").read_bytes())
    )
    turn = {"response": "how about [value_name] ? its phone is [value_phone] ."}
    predictions = {name: [turn] * len(booked[name]) for name in ("sng0073", "mul0003", "pmul4648")}
    (tmp_path / "file.json").write_text(json.dumps(predictions))
    ours = throng.score(predictions, scorer, gold_state=True, data=data)
    assert ours == command(
        "score", tmp_path / "file.json", "--scorer", scorer, "--gold-state", "--data", data
    )
    assert "combined" in ours


def test_bleu() -> None:
    assert throng.bleu(["a b c d."], ["a b c d ."]) == pytest.approx(100)
    assert throng.bleu(["a b c d e"], ["a b c d f"]) == pytest.approx(100 * (1 / 5) ** 0.25)
    assert throng.bleu([], []) == throng.bleu([""], ["a"]) == 0
    with pytest.raises(throng.Error, match="1 hypotheses and 0 references"):
        throng.bleu(["a"], [])


def test_the_bandit_follows_the_papers_equations() -> None:
    bandit = throng.Bandit(["a", "b"], tau=0.5, exploration=1, warm_up=400)
    assert bandit.observe([10, 10], [50, 50]).is_best
    assert bandit.probabilities == {"a": 0.5, "b": 0.5}
    bandit.observe({"b": 40, "a": 80}, np.array([250, 50]))
    weights = [
        1 / (rate + math.sqrt(math.log(400) / count) - 0.5 * 0.4) for rate, count in ((0.8, 300), (0.4, 100))
    ]
    assert list(bandit.probabilities.values()) == pytest.approx([weight / sum(weights) for weight in weights])

    other = throng.Bandit(["a", "b"], tau=0.5, exploration=1, warm_up=400)
    other.restore(bandit.state())
    for each in (bandit, other):
        assert not each.observe([5, 60], [1, 2]).is_best
    assert other.probabilities == bandit.probabilities


@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda: throng.Bandit([]), "at least one"),
        (lambda: throng.Bandit(["a"], "greedy"), "not a strategy"),
        (lambda: throng.Bandit(["a"], taw=1), "taw"),
        (lambda: throng.Bandit(["a"]).observe([1, 2], [1]), "1 users, 2 success rates"),
        (lambda: throng.Bandit(["a"]).observe([math.nan], [1]), "percentages"),
        (lambda: throng.Bandit(["a"]).observe([1], [-1]), "counts"),
        (lambda: throng.Bandit(["a"]).restore(throng.Bandit(["b"]).state()), "another bandit"),
        (lambda: throng.Bandit(["a"]).restore("{}"), "damaged"),
        (lambda: throng.evaluate("rule", "sample", dialogues=0), "1 to 100000000 dialogues"),
        (lambda: throng.evaluate("rule", "sample", device="gpu"), "auto, cuda or cpu"),
        (lambda: throng.score({}, "best"), "standard or ubar"),
    ],
)
def test_misuse_names_its_cause(misuse: Callable[[], object], cause: str) -> None:
    with pytest.raises(throng.Error, match=cause):
        misuse()


def test_the_stub_is_that_of_the_module(tmp_path: Path) -> None:
    """To renew it: python -m nanobind.stubgen -m throng._core -o python/throng/_core.pyi"""
    stub = tmp_path / "_core.pyi"
    subprocess.run([sys.executable, "-m", "nanobind.stubgen", "-m", "throng._core", "-o", stub], check=True)
    assert stub.read_text() == Path(throng.__file__).with_name(stub.name).read_text()

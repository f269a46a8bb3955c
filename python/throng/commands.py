"""`throng run`, `throng eval` and `throng score`. Each returns what its command prints with `--json`."""

import json
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Literal

from throng import _core
from throng._arguments import Arrays, Device, PathLike, Settings, assignments
from throng.users import Users, split_users

Policy = Callable[[Any, Any], Any]
"""Takes observations and action masks, each with a row for every dialogue, and returns the actions."""


def _parsed(text: str) -> dict[str, Any]:
    result: dict[str, Any] = json.loads(text)
    return result


def run(
    config: PathLike,
    out: PathLike,
    settings: Settings | None = None,
    *,
    users: Users = (),
    resume: bool = False,
    device: Device = "auto",
    data: PathLike | None = None,
) -> dict[str, Any]:
    """Runs the experiment of a config, which is a file or the name of a shipped one, into the folder `out`.

    `settings` replace the config's, as in `{"seeds": 4, "test.every": 500}`, and so do `users`.
    """
    names, written = split_users(users)
    overrides = [*assignments(settings), *assignments({"users": names} if names else {})]
    return _parsed(_core.run(config, overrides, out, resume, written, data, device))


def evaluate(
    policy: PathLike | Policy,
    task: PathLike = "restaurant",
    users: Users = (),
    *,
    dialogues: int = 2000,
    seed: int = 0,
    transcripts: bool = False,
    language: bool = False,
    goals: str = "",
    convlab_faults: bool = False,
    hearing: Literal["", "text", "acts"] = "",
    dtype: Literal["", "fp32", "bf16"] = "",
    arrays: Arrays = "numpy",
    batch: int = 4096,
    classifier: PathLike | None = None,
    models: PathLike | None = None,
    device: Device = "auto",
    data: PathLike | None = None,
) -> dict[str, Any]:
    """Tests a function, a checkpoint, "rule" or "random" over `dialogues` with each user.

    A function is given up to `batch` dialogues at once. With `transcripts`, the result has a text for each
    dialogue under that key.
    """
    choice = _core.TaskChoice(task, *split_users(users), data, classifier, models)
    multiwoz = (convlab_faults, hearing, dtype)
    scores, texts = _core.evaluate(
        choice, policy, dialogues, seed, goals, transcripts, language, *multiwoz, arrays, batch, device
    )
    return _parsed(scores) | ({"transcripts": texts} if transcripts else {})


def score(
    predictions: PathLike | Mapping[str, Sequence[Mapping[str, Any]]],
    scorer: Literal["standard", "ubar"] = "standard",
    *,
    split: Literal["test", "dev", "train"] = "test",
    gold_state: bool = False,
    correct_train_times: bool = False,
    states: PathLike | None = None,
    references: PathLike | None = None,
    corpus: PathLike | None = None,
    split_files: Sequence[PathLike] = (),
    data: PathLike | None = None,
) -> dict[str, Any]:
    """Scores responses to MultiWOZ's dialogues: a file of the standardised evaluator, or its contents."""
    with ExitStack() as stack:
        if isinstance(predictions, Mapping):
            file = Path(stack.enter_context(tempfile.TemporaryDirectory()), "predictions.json")
            file.write_text(json.dumps(dict(predictions)))
            predictions = file
        rules = (scorer, split, gold_state, correct_train_times)
        return _parsed(_core.score(predictions, *rules, states, references, corpus, split_files, data))

"""TensorBoard's own reader finds each metric of each experiment once, even after a kill and a resume."""

import importlib.util
import json
import operator
import os
import statistics
import subprocess
import sys
import tempfile
import time
import unittest
import unittest.mock
from collections import defaultdict
from pathlib import Path
from typing import Any

SKIPPED = 77
DATA = Path(os.environ.get("THRONG_DATA", "data"))
MUST = "configs/quickstart.toml test.every=100 test.dialogues=20 test.final_dialogues=20 learner.batch=50"
EVENTS = "events.out.tfevents.throng"

Curves = dict[tuple[str, str], list[tuple[int, float]]]


def open_board(folder: Path) -> Any:  # noqa: ANN401
    """What TensorBoard's server reads with."""
    module = importlib.import_module("tensorboard.backend.event_processing.plugin_event_multiplexer")
    return module.EventMultiplexer(tensor_size_guidance={"scalars": 0}).AddRunsFromDirectory(str(folder))


def curves_of(board: Any) -> Curves:  # noqa: ANN401
    board.Reload()
    return {
        (run, tag): [(event.step, event.tensor_proto.float_val[0]) for event in board.Tensors(run, tag)]
        for run, tags in board.PluginRunToTagToContent("scalars").items()
        for tag in tags
    }


class Board(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        # A cache with the trained models and prepared data of the usual one, but none of its stages.
        usual, cache = Path(os.environ["THRONG_CACHE"]), self.folder / "cache"
        (usual / "models").mkdir(parents=True, exist_ok=True)
        (cache / "derived").mkdir(parents=True)
        for path in [*usual.glob("*"), *usual.glob("derived/*")]:
            if path.name not in {"derived", "stages", "rlhf"}:
                (cache / path.relative_to(usual)).symlink_to(path)
        self.enterContext(unittest.mock.patch.dict(os.environ, OMP_NUM_THREADS="1", THRONG_CACHE=str(cache)))

    def command(self, arguments: str, name: str = "run") -> list[str]:
        out = str(self.folder / name)
        return [os.environ["THRONG_BINARY"], "run", *arguments.split(), "--device", "cpu", "--out", out]

    def finish(self, arguments: str, name: str = "run") -> Curves:
        subprocess.run(self.command(arguments, name), check=True, stdout=subprocess.DEVNULL)
        return curves_of(open_board(self.folder / name / "tensorboard"))

    def metrics(self) -> list[Any]:
        return [json.loads(line) for line in (self.folder / "run/metrics.jsonl").read_text().splitlines()]

    def check(self, found: list[tuple[int, float]], expected: list[tuple[int, float]]) -> None:
        self.assertTrue(expected)
        self.assertEqual([step for step, _ in found], [step for step, _ in expected])
        for (_, value), (_, wanted) in zip(found, expected, strict=True):
            self.assertAlmostEqual(value, wanted, delta=1e-4)  # Events hold single precision.

    def test_a_population_has_a_file_for_each_strategy(self) -> None:
        curves = self.finish(f"{MUST} seeds=9 first_seed=3 dialogues=300")
        self.assertEqual({run for run, _ in curves}, {"single-formal", "uniform", "adaptive"})
        self.assertEqual(len(list((self.folder / "run").rglob("events.*"))), 3)
        rates = defaultdict(list)
        for line in self.metrics():
            if line["strategy"] == "adaptive":
                rates[line["dialogues"]].append(line["success"]["casual"])
        for prefix, summary in (
            ("", statistics.mean),
            ("deviation/", statistics.stdev),
            ("seed-6/", operator.itemgetter(3)),
        ):
            expected = [(step, summary(values)) for step, values in rates.items()]
            self.check(curves["adaptive", f"{prefix}success/casual"], expected)
        self.assertNotIn(("adaptive", "seed-7/success/casual"), curves)

    def test_a_killed_run_leaves_no_trace_for_a_new_reader_or_one_that_watched(self) -> None:
        arguments = f"{MUST} strategies=adaptive seeds=2 dialogues=60000 engine.save_seconds=0.3 --resume"
        events = self.folder / "run/tensorboard/adaptive" / EVENTS
        with subprocess.Popen(self.command(arguments)) as process:
            while process.poll() is None and not (self.folder / "run/checkpoints/state.safetensors").exists():
                time.sleep(0.01)
            process.kill()
        watcher = open_board(self.folder / "run/tensorboard")
        self.assertLess(len(curves_of(watcher)["adaptive", "loss"]), 600)
        before = events.read_bytes()
        whole = self.finish(arguments, "whole")
        # As if it had gone on to the end after its last save, and been killed in the middle of an event.
        ahead = (self.folder / "whole/tensorboard/adaptive" / EVENTS).read_bytes()[len(before) :]
        events.write_bytes(before + ahead + b"torn")
        self.assertEqual(self.finish(arguments), whole)
        self.assertEqual([step for step, _ in whole["adaptive", "loss"]], list(range(100, 60001, 100)))
        self.assertEqual(events.stat().st_size, len(before) + len(ahead))
        self.assertEqual(events.read_bytes()[:5000], before[:5000], "earlier events keep their times")
        self.assertEqual(curves_of(watcher), whole)

    def test_tuning(self) -> None:
        texts = self.folder / "texts.jsonl"
        texts.write_text("".join(json.dumps({"text": f"a table for {n} people"}) + "\n" for n in range(40)))
        curves = self.finish(f"configs/tune/small.toml data.train={texts} model.width=16 training.epochs=3")
        for tag in ("loss", "validation_loss"):
            self.check(
                curves[".", tag], [(line["step"], line[tag]) for line in self.metrics() if tag in line]
            )

    def test_the_must_paper_whether_its_stages_are_trained_or_cached(self) -> None:
        arguments = "configs/must/paper-tiny.toml items=table_2 learners=default"
        self.assertEqual(self.states(arguments), {"to do"})
        curves = self.finish(arguments)
        self.assertEqual(self.states(arguments), {"cached"})
        self.assertEqual(self.finish(arguments, "cached"), curves)
        self.assertEqual(len(curves["default/adaptive_4", "success/agen_t"]), 20)

    def states(self, arguments: str) -> set[str]:
        plan = json.loads(subprocess.check_output([*self.command(arguments, "dry"), "--dry-run", "--json"]))
        return {stage["state"] for stage in plan["stages"] if stage["name"] != "act classifier"}

    @unittest.skipUnless((DATA / "convlab2").exists(), "needs MultiWOZ: set THRONG_DATA")
    def test_the_multi_domain_task(self) -> None:
        arguments = (
            "configs/multiwoz/ppo.toml seeds=1 updates=2 imitation.updates=1 learner.lanes=8 "
            "test.every=1 test.dialogues=8 test.final_dialogues=8"
        )
        self.assertEqual(self.states(arguments), {"to do"})
        curves = self.finish(arguments)
        expected = [(line["turns"], line["success"]["agenda"]) for line in self.metrics()]
        self.check(curves["uniform", "success/agenda"], expected)

    @unittest.skipUnless((DATA / "convlab2").exists(), "needs MultiWOZ: set THRONG_DATA")
    def test_the_rlhf_paper_whether_its_stages_are_trained_or_cached(self) -> None:
        arguments = "configs/rlhf/paper-tiny.toml only=m0"
        self.assertEqual(self.states(arguments), {"to do"})
        curves = self.finish(arguments)
        expected = [(line["step"], line["loss"]) for line in self.metrics() if "loss" in line]
        self.check(curves["seed-0/m0", "loss"], expected)
        self.assertEqual(self.states(arguments), {"cached"})
        self.assertEqual(self.finish(arguments, "cached"), curves)


if __name__ == "__main__":
    if not importlib.util.find_spec("tensorboard"):
        print("skipped: needs tensorboard")
        sys.exit(SKIPPED)
    unittest.main(verbosity=2)

"""Measures how loading, checking and training grow with a task's database.

Each row is copied, with a new word added to the columns that tell rows apart. Times are processor seconds of
whole commands on the CPU backend, the least of several, so the act classifier's one training is left out.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path


def grown(rows: list[dict[str, object]], times: int, columns: list[str]) -> list[dict[str, object]]:
    copies = list(rows)
    for copy in range(1, times):
        copies += [row | {name: f"{row.get(name, '')} b{copy}" for name in columns} for row in rows]
    return copies


def measure(command: list[str]) -> tuple[float, float]:
    """Processor seconds, and peak memory in MB."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen([*command, "--device", "cpu"], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            log.seek(0)
            raise SystemExit(log.read().decode())
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", type=Path, help="a task folder")
    parser.add_argument("table", type=Path, help="its database, as a JSON list of objects")
    parser.add_argument("config", help="the config to train with")
    parser.add_argument("overrides", nargs="*", help="KEY=VALUE, for the config")
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--columns", nargs="+", default=["name", "address", "phone"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--throng", default="build/throng")
    options = parser.parse_args()

    print("| Rows | Load | Check | Train |\n|---|---|---|---|")
    for times in options.times:
        with tempfile.TemporaryDirectory() as scratch:
            task, run = Path(scratch) / "task", Path(scratch) / "run"
            shutil.copytree(options.task, task)
            rows = grown(json.loads(options.table.read_text()), times, options.columns)
            (task / "grown.json").write_text(json.dumps(rows))
            settings = task / "task.toml"
            settings.write_text(
                re.sub(r"(?m)^database *=.*", 'database = "grown.json"', settings.read_text())
            )
            cells = []
            for command in (
                ["eval", "--task", str(task), "--policy", "rule", "--dialogues", "1"],
                ["task", "check", str(task)],
                ["run", options.config, *options.overrides, f"task={task}", "--out", str(run)],
            ):
                found = []
                for _ in range(options.repeats):
                    shutil.rmtree(run, ignore_errors=True)
                    found.append(measure([options.throng, *command]))
                seconds, megabytes = min(found)
                cells.append(f"{seconds:.2f} s, {megabytes:.0f} MB")
            print(f"| {len(rows):,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

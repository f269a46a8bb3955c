"""Each example runs, and what it trains has learnt. A random policy succeeds in under 10% of dialogues."""

import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pytest

NEEDS = {"sb3_ppo": "sb3_contrib", "torch_bandit": "torch"}


@pytest.mark.parametrize(
    "example", sorted(Path(__file__).parents[2].glob("examples/*.py")), ids=lambda path: path.stem
)
def test_it_learns(example: Path, tmp_path: Path) -> None:
    if example.stem in NEEDS and importlib.util.find_spec(NEEDS[example.stem]) is None:
        pytest.skip(f"needs {NEEDS[example.stem]}")
    output = subprocess.run(
        [sys.executable, example], cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True
    ).stdout
    assert float(re.findall(r"success: ([\d.]+)%", output)[-1]) > 60, output

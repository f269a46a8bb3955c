import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

SKIPPED = 77


def pytest_sessionfinish(session: pytest.Session, exitstatus: int) -> None:
    """ctest shows a file as skipped if all its tests were."""
    stats = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if exitstatus == pytest.ExitCode.OK and not stats.get("passed"):
        session.exitstatus = SKIPPED


@pytest.fixture
def command() -> Callable[..., Any]:
    """Runs the `throng` command on the CPU, and gives its JSON."""

    def run(*arguments: object) -> Any:  # noqa: ANN401
        words = [os.environ["THRONG_BINARY"], *map(str, arguments), "--json", "--device", "cpu"]
        return json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)

    return run


@pytest.fixture
def data() -> Path:
    folder = Path(os.environ.get("THRONG_DATA", Path.home() / ".cache/throng/data"))
    if not all((folder / name).exists() for name in ("convlab2", "multiwoz21", "multiwoz-eval")):
        pytest.skip("needs `throng data fetch`")
    return folder

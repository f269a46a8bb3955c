"""Whether Throng finds a GPU. Ask before importing PyTorch, which takes seconds."""

import os
import subprocess
import sys

SKIPPED = 77


def skip_without_gpu() -> None:
    smallest = ["bench", "relu", "--shape", "rows=1,cols=1", "--seconds", "0", "--no-scripts"]
    found = subprocess.run(
        [os.environ["THRONG_BINARY"], *smallest], check=True, capture_output=True, text=True
    )
    if "device: cuda" not in found.stderr:
        print("skipped: needs a GPU")
        sys.exit(SKIPPED)

"""Runs a shipped experiment, and tests one of its policies on fresh dialogues."""

import tempfile
from pathlib import Path

import throng

with tempfile.TemporaryDirectory() as folder:
    out = Path(folder, "run")
    results = throng.run("quickstart", out, {"seeds": 2, "strategies": ["uniform", "adaptive"]})
    print(f"{len(results['runs'])} runs in {results['timing']['seconds']:.1f} s")

    policy = out / "checkpoints/adaptive/seed-0/best.safetensors"
    scores = throng.evaluate(policy, "sample", results["users"], seed=100)
    print(f"success: {min(scores['success'].values()):.1f}% with the hardest user")

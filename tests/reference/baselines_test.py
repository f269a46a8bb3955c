"""The PyTorch baselines of the classifier, Sequicity, the training loop and RLHF run, and agree with Throng.

Each baseline checks its own answer, and gives no time if that differs from Throng's.
"""

import importlib.util
import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

SKIPPED = 77
DATA = Path(os.environ.get("THRONG_DATA", "data"))
RESTAURANT = DATA / "restaurant"


class Baselines(unittest.TestCase):
    def check(self, benchmark: str, shape: str) -> None:
        command = [os.environ["THRONG_BINARY"], "bench", benchmark, "--shape", shape]
        output = subprocess.check_output([*command, "--device", "cpu", "--seconds", "0", "--json"])
        results = json.loads(output)["results"]
        self.assertTrue(results)
        for result in results:
            self.assertTrue(result["baselines"])
            for baseline in result["baselines"].values():
                self.assertIn("speedup", baseline)

    def test_the_classifier_gives_the_logits_of_torch_gru(self) -> None:
        self.check("bigru", "from=70,to=70")

    def test_training_on_the_sample_task_without_the_cache(self) -> None:
        self.check("train_uncached", "sample=1,runs=3,dialogues=2600")

    @unittest.skipUnless(RESTAURANT.exists(), "needs the restaurant corpus: set THRONG_DATA")
    def test_training_on_the_restaurant_task(self) -> None:
        self.check("train", "runs=3,dialogues=2600")

    @unittest.skipUnless(RESTAURANT.exists(), "needs the restaurant corpus: set THRONG_DATA")
    def test_sequicity_writes_the_words_that_pytorch_does(self) -> None:
        self.check("sequicity", "from=32,to=32,dialogues=220,epochs=2")

    @unittest.skipUnless((DATA / "multiwoz-eval").exists(), "needs MultiWOZ: set THRONG_DATA")
    @unittest.skipUnless(importlib.util.find_spec("transformers"), "needs transformers")
    def test_rlhf_gives_the_replies_and_losses_that_pytorch_does(self) -> None:
        self.check("ubar_decode", "dialogues=2,width=16,tune=1")
        self.check("reward_model", "dialogues=2,width=16")
        self.check("token_ppo", "batch=3,passes=2,width=16,tune=1")


if __name__ == "__main__":
    if not all(importlib.util.find_spec(name) for name in ("torch", "safetensors")):
        print("skipped: needs torch and safetensors")
        sys.exit(SKIPPED)
    unittest.main(verbosity=2)

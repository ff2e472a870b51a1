"""Tests of model files that take more than one process."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

DATA = Path(__file__).parent.parent / "data"


def run(program, *arguments):
    command = [os.environ[program], *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


class InScratchFolder(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)


class Resume(InScratchFolder):
    def train(self, name, steps, seed):
        run("RESUME", self.folder / name, steps, "--dynet-seed", seed)
        return (self.folder / name).read_bytes()

    def test_equals_an_unbroken_run_to_the_bit(self):
        unbroken = self.train("unbroken", 100, seed=1)
        self.assertNotEqual(self.train("broken", 50, seed=1), unbroken)
        self.assertEqual(self.train("broken", 100, seed=2), unbroken)


class ModelFile(InScratchFolder):
    def test_a_model_from_dynet_gives_its_scores_and_is_saved_unchanged(self):
        scores = run("MODEL_FILE", DATA / "tagger.model", self.folder / "out").split()
        expected = (DATA / "tagger.expected.txt").read_text().split()
        self.assertEqual(scores[:2], expected[:2])
        for ours, theirs in zip(scores[2:], expected[2:], strict=True):
            self.assertAlmostEqual(float(ours), float(theirs), delta=1e-5)
        self.assertEqual((self.folder / "out").read_bytes(), (DATA / "tagger.model").read_bytes())

    def test_weight_decay_does_not_change_what_a_saved_model_computes(self):
        trained = run("MODEL_FILE", "-", self.folder / "first", "--dynet-weight-decay", 0.1)
        self.assertEqual(run("MODEL_FILE", self.folder / "first", self.folder / "second"), trained)


if __name__ == "__main__":
    unittest.main()

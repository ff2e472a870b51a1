"""Runs the examples as a user would, on good input and bad."""

import gzip
import math
import os
import pty
import re
import signal
import struct
import subprocess
import tempfile
import unittest
import zlib
from pathlib import Path

SAMPLES = Path(__file__).parents[2] / "examples" / "data"


class Example(unittest.TestCase):
    program = ""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def command(self, args):
        return [Path(os.environ["EXAMPLES"], self.program), "--dynet-seed=1", *map(str, args)]

    def start(self, *args, stdout=subprocess.PIPE):
        options = {"stderr": subprocess.PIPE, "cwd": self.folder}
        return subprocess.run(self.command(args), stdout=stdout, **options)

    def interrupt(self, args, cue=b"%", number=signal.SIGINT, meanwhile=lambda: None):
        """Sends a signal at the first line that holds the cue, and returns the later lines."""
        options = {"stdout": subprocess.PIPE, "cwd": self.folder}
        with subprocess.Popen(self.command(args), **options) as process:
            next(line for line in process.stdout if cue in line)
            process.send_signal(signal.SIGSTOP)
            meanwhile()
            process.send_signal(number)
            process.send_signal(signal.SIGCONT)
            rest = process.stdout.read().decode()
        self.assertEqual(process.returncode, -number)
        return rest

    def assert_resumes(self, args, *cues):
        """A run that is stopped at each cue has the losses and the result of an unbroken one."""
        whole = self.output(*args, "--metrics", "whole")
        for cue in cues:
            self.assertIn("The same command resumes", self.interrupt(args, cue))
        resumed = self.output(*args, "--metrics", "resumed")
        self.assertRegex(resumed, r"Resuming from \w+\.ckpt after [1-9]")
        self.assertEqual(resumed.splitlines()[-1], whole.splitlines()[-1])
        self.assertEqual(self.read("resumed.csv"), self.read("whole.csv"))
        self.assertEqual(list(self.folder.glob("*.ckpt")), [])

    def read(self, name):
        return (self.folder / name).read_bytes()

    def output(self, *args):
        result = self.start(*args)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout.decode()

    def accuracies(self, *args):
        return [float(x) for x in re.findall(r"accuracy.*: ([\d.]+)%", self.output(*args))]

    def assert_error(self, args, *parts):
        result = self.start(*args)
        self.assertEqual(result.returncode, 1)
        for part in parts:
            self.assertIn(part, result.stderr.decode())

    def write(self, name, data):
        (self.folder / name).write_bytes(data)
        return name


class Xor(Example):
    program = "xor"

    def test_learns_the_table(self):
        self.assertEqual(re.findall(r"= (.*)", self.output()), ["0.0", "1.0", "1.0", "0.0"])


class FashionMnist(Example):
    program = "fashion_mnist"

    def test_reaches_its_accuracy(self):
        backprop, evolution = self.accuracies()
        self.assertGreaterEqual(backprop, 87)
        self.assertGreaterEqual(evolution, 80)


class CommandLine(Example):
    program = "fashion_mnist"

    def test_help(self):
        self.assertIn("--data", self.output("--help"))

    def test_mistakes(self):
        self.assert_error(["--epoch", "1"], "not expected", "--epoch")
        self.assert_error(["--epochs", "-1"], "--epochs", "-1")
        self.assert_error(["--data"], "--data", "missing")
        self.assert_error(["--dynet-sed", "1"], "--dynet-sed")


def idx(extents, data):
    return struct.pack(f">{1 + len(extents)}I", 0x800 + len(extents), *extents) + data


class IdxFiles(Example):
    program = "fashion_mnist"
    args = ("--data", ".", "--epochs", 1, "--generations", 2)
    images = idx([130, 28, 28], bytes(i % 251 for i in range(130 * 784)))
    labels = idx([130], bytes(i % 10 for i in range(130)))

    def setUp(self):
        super().setUp()
        self.write("train-images-idx3-ubyte", self.images)
        self.write("train-labels-idx1-ubyte.gz", gzip.compress(self.labels))
        self.write("t10k-images-idx3-ubyte.gz", gzip.compress(self.images))
        self.write("t10k-labels.idx1-ubyte", self.labels)

    def test_gzipped_or_not(self):
        self.assertIn("130 images to train on, 130 to test on", self.output(*self.args))

    def test_progress_redraws_only_on_a_terminal(self):
        self.assertNotIn("\r", self.output(*self.args))
        screen, terminal = pty.openpty()
        self.start(*self.args, stdout=terminal)
        os.close(terminal)
        shown = b""
        while b"by evolution" not in shown:
            shown += os.read(screen, 4096)
        os.close(screen)
        self.assertIn(b"\r  evolution [====", shown)

    def test_resumes_in_both_loops(self):
        args = ("--data", ".", "--epochs", 300, "--generations", 20)
        self.assert_resumes(args, b"backprop  1", b"evolution  1")

    def test_missing(self):
        self.assert_error(["--data", "nowhere"], "nowhere/train-images", "dataset-fashion-mnist")

    def test_damaged_images(self):
        packed = gzip.compress(self.images)
        for data, cause in [
            (b"", "ends within its header"),
            (b"<html>Not found</html>", "not an IDX file of images"),
            (self.labels, "not an IDX file of images"),
            (self.images[:-1], "promises 101920 bytes, but 101919"),
            (idx([2**32 - 1, 28, 28], b""), "promises"),
            (idx([1, 32, 32], bytes(1024)), "not 28 by 28"),
            (idx([0, 28, 28], b""), "no items"),
            (packed[:-20], "cut short"),
            (packed[:-8] + bytes(8), "damaged"),
        ]:
            with self.subTest(cause):
                self.assert_error(self.args, self.write("train-images-idx3-ubyte", data), cause)

    def test_damaged_labels(self):
        name = "train-labels-idx1-ubyte"
        self.assert_error(self.args, self.write(name, idx([1], b"\0")), "1 labels for 130 images")
        self.assert_error(self.args, self.write(name, self.labels[:-1] + b"\xff"), "label 255")


def gray_pixels(png):
    """The rows of an 8-bit gray PNG, with the specification's five filters undone."""
    width, height = struct.unpack_from(">II", png, 16)
    data = zlib.decompressobj().decompress(png[png.index(b"IDAT") + 4 :])
    assert len(data) == (width + 1) * height
    rows = [[0] * (width + 1)]
    for start in range(0, len(data), width + 1):
        row = [0]
        for x, byte in enumerate(data[start + 1 : start + 1 + width]):
            left, up, corner = row[x], rows[-1][x + 1], rows[-1][x]
            paeth = min((left, up, corner), key=lambda near: abs(left + up - corner - near))
            row.append((byte + [0, left, up, (left + up) // 2, paeth][data[start]]) % 256)
        rows.append(row)
    return [row[1:] for row in rows[1:]]


class Vae(Example):
    program = "vae"

    def test_learns_and_draws(self):
        losses = [float(x) for x in re.findall(r"loss +([\d.]+)", self.output("--steps", 100))]
        self.assertLess(losses[-1], 0.7 * losses[0])

        rows = gray_pixels(self.read("samples.png"))
        self.assertEqual((len(rows[0]), len(rows)), (448, 224))
        corner, centre = rows[0][0], rows[14][14]
        self.assertLess(corner, centre)

    def test_resumes(self):
        self.write("train-images-idx3-ubyte", IdxFiles.images)
        self.write("train-labels-idx1-ubyte", IdxFiles.labels)
        self.assert_resumes(("--data", ".", "--steps", 100), b"%")

    def test_cannot_write(self):
        self.assert_error(["--steps", 0, "--output", "no/such.png"], "no/such.png", "cannot write")
        self.assert_error(["--steps", 0, "--output", "/dev/full"], "/dev/full", "No space")


class LanguageModel(Example):
    program = "language_model"

    def test_learns_to_repeat(self):
        text = self.write("text", b"\xef\xbb\xbf" + "déjà vu\r\n".encode() * 50)
        output = self.output("--text", text, "--steps", 60)
        self.assertIn("400 characters, of 8 kinds", output)
        self.assertIn("déjà vu\n" * 3, output)

    def test_resumes(self):
        self.assert_resumes(("--steps", 50, "--length", 2000), b"%")

    def test_bad_files(self):
        self.assert_error(["--text", self.write("empty", b"")], "empty", "no text")
        self.assert_error(["--text", self.write("wide", "hi".encode("utf-16"))], "UTF-16")
        self.assert_error(["--text", "."], "directory")


class Transformer(Example):
    program = "transformer"

    def test_learns_to_repeat(self):
        text = self.write("text", "déjà vu\r\n".encode() * 50)
        self.assertIn("déjà vu\n" * 3, self.output("--text", text, "--steps", 60))

    def test_resumes(self):
        self.assert_resumes(("--steps", 60, "--length", 60), b"%")

    def test_takes_a_text_shorter_than_its_context(self):
        self.assertIn("ab\n", self.output("--text", self.write("text", b"ab\nab"), "--steps", 30))


class Pinn(Example):
    program = "pinn"

    def test_finds_the_exact_solution(self):
        self.assertLess(float(re.search(r"largest error is (\S+)\. ", self.output())[1]), 0.02)
        self.assertIn(b">exact<", self.read("pinn.svg"))


class BayesianRegression(Example):
    program = "bayesian_regression"

    def test_is_right_among_its_points_and_unsure_beyond(self):
        near, far = re.findall(r"predicts (\S+) \+- (\S+)\.\n", self.output())
        self.assertAlmostEqual(float(near[0]), math.sin(1.5), delta=0.1)
        self.assertGreater(float(far[1]), 3 * float(near[1]))
        self.assertIn(b">mean + 2 sd<", self.read("uncertainty.svg"))


class DifferentiableSimulator(Example):
    program = "differentiable_simulator"

    def test_each_method_learns(self):
        costs = re.findall(r"(\w+): the cost falls from (\S+) to (\S+)\n", self.output())
        self.assertEqual([name for name, _, _ in costs], ["gradient", "evolution", "both"])
        for name, first, last in costs:
            # A mean of 256 costs that spread by less than 1 has a standard error below 1/16.
            self.assertLess(float(last), float(first) - 4 / 16, name)
            self.assertIn(f">{name}<".encode(), self.read("three_ways.svg"))


class ShipPolicy(Example):
    program = "ship_policy"

    def test_a_c_program_plays_it(self):
        self.output()
        source = SAMPLES.parent / "shipped" / "play.c"
        strict = ["-std=c99", "-pedantic", "-Wall", "-Werror"]
        subprocess.run(["cc", *strict, "-O2", "-I.", source, "-lm"], cwd=self.folder, check=True)
        played = subprocess.run([self.folder / "a.out"], check=True, capture_output=True).stdout
        self.assertEqual(played.count(b"stood for 500 steps"), 5, played)


class Tagger(Example):
    program = "tagger"

    def test_learns(self):
        self.assertGreater(self.accuracies("--steps", 100)[0], 85)

    def test_resumes(self):
        self.assert_resumes(("--steps", 300), b"%", b"%")

    def test_leaves_the_checkpoint_of_another_run_alone(self):
        data = (SAMPLES / "tags-train.conllu").read_bytes()
        args = ["--train", self.write("train", data), "--steps", 1000]
        self.interrupt(args, number=signal.SIGTERM)
        saved = self.read("tagger.ckpt")
        for other in [["--steps", 1001], ["--dynet-seed", 2], ["--dynet-weight-decay", 1e-6]]:
            self.assert_error(args + other, "tagger.ckpt", "another run", "--steps 1000")
        self.write("train", data + b"\n")
        self.assert_error(args, "another run")
        self.output("--steps", 1, "--checkpoint", "other.ckpt")
        self.assertEqual(self.read("tagger.ckpt"), saved)

        (self.folder / "tagger.ckpt").unlink()
        said = self.interrupt(args, meanwhile=lambda: self.write("tagger.ckpt", b"notes"))
        self.assert_error(args, "tagger.ckpt")
        self.assertEqual(self.read("tagger.ckpt"), b"notes")
        elsewhere = re.search(r"with (--checkpoint) (\S+)", said).groups()
        self.interrupt([*args, *elsewhere], b" 20%")

    def test_skips_ranges_and_empty_nodes(self):
        rows = [f"{i}\tw\t_\tX" + "\t_" * 6 for i in ["1-2", "1", "2", "2.1"]]
        test = self.write("test", "\r\n".join(rows).encode())
        self.assertIn("of 2 words", self.output("--steps", 0, "--test", test))

    def test_bad_files(self):
        spaced = (SAMPLES / "tags-test.conllu").read_bytes().replace(b"\t", b" ")
        self.assert_error(["--test", self.write("spaced", spaced)], "spaced: line 2", "tabs")
        self.assert_error(["--test", self.write("empty", b"")], "no sentences")


class TreeLstm(Example):
    program = "tree_lstm"

    def test_learns(self):
        self.assertGreater(self.accuracies("--steps", 150)[0], 85)

    def test_resumes(self):
        self.assert_resumes(("--steps", 500), b"%")

    def test_bad_trees(self):
        for tree in ["(2 a", "(2 a))", "()", "(2 a b)", "a", "(2 (2 a) (2 b) (2 c))"]:
            with self.subTest(tree):
                trees = self.write("trees", f"(2 fine)\n{tree}\n".encode())
                self.assert_error(["--test", trees], "trees: line 2")


class ClassicControl(Example):
    program = "classic_control"

    def test_resumes(self):
        self.assert_resumes(("--task", "acrobot"), b"%")
        self.assertIn(b">population mean<", self.read("learning_curve.svg"))


class SoftActorCritic(Example):
    program = "soft_actor_critic"

    def test_swings_the_pendulum_up(self):
        # Doing nothing earns about -1200, and the best policies about -150.
        self.assertGreater(float(re.search(r"mean return of (\S+)", self.output())[1]), -300)


# Whoever started the tests may have left these otherwise.
os.environ["TERM"] = "xterm"
signal.signal(signal.SIGINT, signal.default_int_handler)
unittest.main()

"""Reads what scenes.cc writes with the parsers that users' tools have, and with Graphviz."""

import csv
import os
import pty
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"
AWKWARD = "=<b>\"é\",'&amp;\\N   " + "\ufffd" * 5 + "\\"
LEFT, RIGHT, TOP, BOTTOM = 90, 690, 44, 340


def texts(svg):
    return [text.text for text in svg.iter(SVG + "text")]


def strokes(svg):
    """The points of each unbroken piece of each curve."""
    paths = "".join(path.get("d") for path in svg.findall(f"{SVG}g/{SVG}path"))
    pieces = paths.replace("h.01", "").split("M")[1:]
    return [[tuple(map(float, point.split())) for point in piece.split("L")] for piece in pieces]


def chart(name):
    return ElementTree.parse(name).getroot()


def read(name):
    return Path(name).read_text(encoding="utf-8")


class Charts(unittest.TestCase):
    def test_every_curve_lies_within_labelled_axes(self):
        names = list(Path().glob("*.svg"))
        self.assertEqual(len(names), 22)
        for name in names:
            with self.subTest(name):
                svg = chart(name)
                for x, y in sum(strokes(svg), []):
                    self.assertTrue(LEFT <= x <= RIGHT and TOP <= y <= BOTTOM, (x, y))
                ticks = [float(tick.text) for tick in svg.findall("*[@text-anchor='end']")]
                self.assertGreater(len(ticks), 1)
                self.assertEqual(ticks, sorted(set(ticks)))

    def test_gaps_and_lone_points(self):
        pieces = {"gaps": [2, 2, 1], "one": [1], "empty": [], "no_number": [], "zeros_log": []}
        for name, lengths in pieces.items():
            self.assertEqual(list(map(len, strokes(chart(f"{name}.svg")))), lengths)
        self.assertEqual(strokes(chart("gaps.svg"))[0], [(LEFT, BOTTOM), (190, 192)])

    def test_a_long_run_is_thinned_but_keeps_its_spike(self):
        [points] = strokes(chart("long.svg"))
        self.assertLessEqual(len(points), 4 * (RIGHT - LEFT + 1))
        self.assertIn((415.9, TOP), points)
        self.assertLessEqual({"loss", "goal", "0.01", "100"}, set(texts(chart("long.svg"))))

    def test_text_stays_text(self):
        self.assertEqual(texts(chart("awkward.svg")).count(AWKWARD), 3)


class Tables(unittest.TestCase):
    def test_csv_after_a_checkpoint(self):
        self.assertEqual(
            list(csv.reader(read("metrics.csv").splitlines())),
            [
                ["epoch", "loss", "'" + AWKWARD],
                ["0.5", repr(1 / 3), ""],
                ["2", "", "nan"],
                ["100000", "0.1", "-inf"],
            ],
        )
        self.assertEqual(read("empty.csv"), "step\n")

    def test_parameters(self):
        self.assertEqual(
            read("table.txt").splitlines(),
            [
                "name     shape       weights  mean  std  largest  gradient",
                "/wé      {2,2}             4    -1    2        3        24",
                "/words   1000 x {2}     2000   0.5    0      0.5    frozen",
                "/broken  {2}               2   nan  nan      nan      none",
                "2006 weights, of which 6 are trained",
            ],
        )

    def test_a_gradient_whose_square_is_no_float(self):
        self.assertIn("2.4e+31", read("exploded.txt"))

    def test_errors(self):
        expected = 'no series "los".*\nno/such.svg: cannot write.*\n.*finite.*\n.*cut short.*\n.*be written'
        self.assertRegex(read("errors.txt"), expected)


class Graphs(unittest.TestCase):
    def drawn(self, name):
        result = subprocess.run(["dot", "-Tsvg", name], capture_output=True, check=True)
        self.assertEqual(result.stderr, b"")
        shown = texts(ElementTree.fromstring(result.stdout))
        return [text.replace("\xa0", " ") for text in shown]

    def test_shapes_batches_and_text(self):
        shown = self.drawn("graph.dot")
        self.assertIn("{2X4}", shown)
        # The lookups and the products. All that follows them is fused into the sum.
        self.assertEqual(shown.count("batch of 3"), 2)
        self.assertEqual(len(re.findall(r"= operator-\(v\d+\).*dashed", read("graph.dot"))), 3)
        self.assertIn(AWKWARD, [text.partition(" = ")[2] for text in shown])

    def test_empty_and_wide(self):
        self.assertEqual(self.drawn("empty.dot"), [])
        self.assertLess(max(map(len, read("wide.dot").splitlines())), 200)


class Progress(unittest.TestCase):
    def test_plain(self):
        rate = r"[\d.]+ (steps/s|s/step)"
        self.assertRegex(
            read("progress.txt"),
            rf"^a b  80%  loss 74.500  {rate}  [\d.]+ s left\n"
            rf"a b  90%  loss 84.500  {rate}  [\d.]+ s left\n"
            rf"a b 100%  loss 94.500  {rate}  took [\d.]+ s\n"
            rf"bare 100%  {rate}  took [\d.]+ s\n"
            rf"mixed 100%  error 2.0000  {rate}  took [\d.]+ s\n\Z",
        )

    def test_units(self):
        durations = "0.0 s|1 min 00 s|3 min 05 s|1 h 00 min|2 h 10 min|"
        self.assertEqual(read("units.txt"), durations + "12.5 s/step|3.5 steps/s|1250 steps/s|")

    def test_fits_a_narrow_terminal(self):
        line = "\ra label that leaves no room for a bar 100%  reward 1234.5…\x1b[K\r\n"
        self.assertEqual(os.read(screen, 4096).decode(), line)


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    screen, terminal = pty.openpty()
    subprocess.run(["stty", "cols", "59"], stdin=terminal, check=True)
    subprocess.run(sys.argv[1:], stdout=terminal, env={**os.environ, "TERM": "xterm"}, check=True)
    unittest.main(argv=sys.argv[:1])

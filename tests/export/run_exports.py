"""Compiles and runs what ops/export_test.cc exports, and compares it with the library's results."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from dataclasses import dataclass, field
from pathlib import Path

try:
    import numpy as np
    import onnx
    import onnxruntime
except ImportError as error:
    print(f"skipped, as {error}; ./dev test installs it")
    sys.exit(77)

HERE = Path(__file__).parent
MANUAL = (HERE.parents[1] / "docs" / "export.md").read_text(encoding="utf-8")
STRICT = ["-pedantic", "-Wall", "-Wextra", "-Werror"]
CLOSE, SAME_BITS, CLOSE_BUT_FOR_NOISE = "012"
CALLS = 3


@dataclass
class Array:
    shape: list
    batch: int
    values: np.ndarray

    def public(self):
        """As [batch, m, n]."""
        stored = self.values.reshape([self.batch, *self.shape[::-1]])
        turned = stored.transpose(0, *range(len(self.shape), 0, -1))
        return turned.astype(np.int64 if self.values.dtype == np.uint32 else np.float32)


@dataclass
class Case:
    path: Path
    facts: dict = field(default_factory=dict)
    inputs: list = field(default_factory=list)
    outputs: list = field(default_factory=list)

    def __post_init__(self):
        for line in self.path.read_text().splitlines():
            key, rest = line.split(" ", 1)
            if key not in {"input", "output"}:
                self.facts[key] = rest
                continue
            dtype, dim, *words = rest.split()
            axes, _, batch = dim.strip("{}").partition("X")
            values = np.array(words, np.uint32).view(dtype)
            array = Array([int(n) for n in axes.split(",") if n], int(batch or 1), values)
            (self.inputs if key == "input" else self.outputs).append(array)

    def calls(self):
        m, n = len(self.inputs) // CALLS, len(self.outputs) // CALLS
        return [(self.inputs[i * m : i * m + m], self.outputs[i * n : i * n + n]) for i in range(CALLS)]


def setUpModule():
    global FOLDER, CASES
    FOLDER = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
    environment = {**os.environ, "EXPORT_FOLDER": str(FOLDER)}
    command = [os.environ["OPS_TEST"], "--gtest_filter=ExportedCases.*", "--gtest_brief=1"]
    subprocess.run(command, env=environment, check=True)
    CASES = [Case(path) for path in sorted(FOLDER.glob("*.txt"))]
    assert len(CASES) > 400


def assert_close(actual, wanted, slack=0.0):
    scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
    np.testing.assert_allclose(actual, wanted, rtol=0, atol=2e-5 * scale + slack)


def assert_listed(case, key, column):
    """The error names an op, which the manual's table has in that column."""
    op = case.facts[key].split(": ")[1]
    rows = [line.split("|") for line in MANUAL.splitlines() if f"`{op}`" in line and line[0] == "|"]
    is_own = "noise of a seed" in case.facts[key] or "functor of your own" in case.facts[key]
    is_listed = any(row[column].strip() == "No" for row in rows)
    assert is_own or is_listed, f"{case.facts[key]}\nConvert the op, or list it in docs/export.md"


def c_program(cases):
    """It prints the bits of each output of each call, a line each."""
    lines = [f'#include "{case.path.stem}.h"' for case in cases]
    lines.append((HERE / "print_words.h").read_text())
    for case in cases:
        name = case.path.stem
        draws = f"{name}_noise_state" in case.path.with_suffix(".h").read_text()
        inputs, outputs = case.calls()[0]
        lines.append(f"static void run_{name}(void) {{")
        lines += [f"{name}_noise_state noise = {{7, 2, 11}};"] * draws
        arguments = []
        for i, array in enumerate(inputs):
            words = [w for own, _ in case.calls() for w in own[i].values.view(np.uint32)]
            lines.append(f"static const uint32_t words{i}[] = {{{', '.join(f'{w}u' for w in words)}}};")
        for role, arrays in ("x", inputs), ("y", outputs):
            for i, array in enumerate(arrays):
                kind = "uint32_t" if array.values.dtype == np.uint32 else "float"
                lines.append(f"static {kind} {role}{i}[{array.values.size}];")
                arguments.append(f"{role}{i}")
        lines.append(f"for (int call = 0; call < {CALLS}; ++call) {{")
        for i, array in enumerate(inputs):
            lines.append(f"memcpy(x{i}, words{i} + call * {array.values.size}, sizeof x{i});")
        lines.append(f"{name}({', '.join(arguments + ['&noise'] * draws)});")
        lines += [f"print_words(y{i}, sizeof y{i});" for i in range(len(outputs))] + ["}}"]
    calls = [f"run_{case.path.stem}();" for case in cases]
    return "\n".join([*lines, "int main(void) {", *calls, "return 0;", "}", ""])


class C(unittest.TestCase):
    def check(self, compiler, options, every=1, launcher=()):
        for tool in compiler, *launcher[:1]:
            self.assertIsNotNone(shutil.which(tool), f"{tool} is missing; ./dev test installs it")
        cases = [case for case in CASES if "no_c" not in case.facts]
        # Each compiler takes its own share of the op table, whose titles are code.
        cases = [c for i, c in enumerate(cases) if i % every == len(compiler) % every or "(" not in c.facts["title"]]
        (FOLDER / "main.c").write_text(c_program(cases))
        subprocess.run([compiler, *STRICT, *options, "main.c", "-lm", "-o", "main"], cwd=FOLDER, check=True)
        done = subprocess.run([*launcher, "./main"], cwd=FOLDER, check=True, stdout=subprocess.PIPE, timeout=300)
        lines = iter(done.stdout.decode().splitlines())
        for case in cases:
            results = [np.array([int(w, 16) for w in next(lines).split()], np.uint32) for _ in case.outputs]
            with self.subTest(case.facts["title"], file=case.path.stem):
                self.compare(case, [r.view(o.values.dtype) for r, o in zip(results, case.outputs)])

    def compare(self, case, results):
        rounding = float(case.facts["rounding"])
        for actual, output in zip(results, case.outputs):
            if case.facts["agreement"] == SAME_BITS:
                np.testing.assert_array_equal(actual, output.values)
            assert_close(actual, output.values, rounding)
        if case.facts["title"] in {"int8", "float16"}:
            error = max(np.abs(actual - output.values).max() for actual, output in zip(results, case.outputs))
            self.assertAlmostEqual(error, rounding, delta=1e-6)
            self.assertTrue(0 < error < (0.02 if case.facts["title"] == "int8" else 0.002))

    def test_what_cannot_be_exported_is_in_the_manual(self):
        for case in CASES:
            if "no_c" in case.facts:
                assert_listed(case, "no_c", 2)

    def test_gcc(self):
        self.check("gcc", ["-std=c99", "-fsanitize=address"])

    def test_clang(self):
        self.check("clang", ["-std=c99", "-O2"], every=8)

    def test_as_cpp_with_fused_arithmetic(self):
        self.check("g++", ["-std=c++11", "-O3", "-march=native", "-ffp-contract=fast"], every=8)

    def test_cortex_m4(self):
        target = "-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16 --specs=rdimon.specs".split()
        startup = ["-Wl,--section-start=.vectors=0", "-include", HERE / "cortex_m4.h"]
        qemu = "qemu-system-arm -M mps2-an386 -nographic -monitor none -serial none -semihosting -kernel"
        options = ["-std=c99", "-O2", "-ffp-contract=fast", *target, *startup]
        self.check("arm-none-eabi-gcc", options, every=8, launcher=qemu.split())


class Onnx(unittest.TestCase):
    def test_agrees_with_the_library_or_is_in_the_manual(self):
        for case in CASES:
            with self.subTest(case.facts["title"], file=case.path.stem):
                if "no_onnx" in case.facts:
                    assert_listed(case, "no_onnx", 3)
                else:
                    self.check(case)

    def check(self, case):
        path = case.path.with_suffix(".onnx")
        onnx.checker.check_model(path, full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(path, options)
        runs = [[[array.public() for array in arrays] for arrays in call] for call in case.calls()]
        ports = session.get_inputs()
        if ports and all(port.shape[0] == "batch" for port in ports):
            runs.append([[np.concatenate(parts) for parts in zip(*arrays)] for arrays in zip(*runs)])
        elif ports and max(array.batch for array in case.inputs + case.outputs) == 1:
            self.fail("a function of one example must take any minibatch")
        for inputs, outputs in runs:
            names = [f"output{i}" for i in range(len(outputs))]
            results = session.run(names, {f"input{i}": x for i, x in enumerate(inputs)})
            for actual, wanted, port in zip(results, outputs, session.get_outputs()):
                wanted = wanted if port.shape[0] == "batch" else wanted[: len(actual)]
                self.assertEqual(actual.shape, wanted.shape)
                if case.facts["agreement"] == CLOSE:
                    assert_close(actual, wanted)
                elif case.facts["agreement"] == SAME_BITS:
                    self.assertAlmostEqual(actual.mean(), wanted.mean(), delta=0.25 * wanted.std())
                    self.assertAlmostEqual(actual.std(), wanted.std(), delta=0.25 * wanted.std())

    def test_random_nodes_are_independent_from_their_first_sample(self):
        case = next(case for case in CASES if case.facts["title"] == "each kind of noise")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        firsts = []
        for seed in np.random.default_rng(1).integers(2**31, size=200):
            onnxruntime.set_seed(int(seed))
            session = onnxruntime.InferenceSession(case.path.with_suffix(".onnx"), options)
            firsts.append([y.flat[0] for y in session.run(None, {"input0": np.zeros((1, 1), np.float32)})])
        np.testing.assert_allclose(np.corrcoef(firsts, rowvar=False), np.eye(5), atol=0.35)

    def test_parameters_keep_their_names_and_axes(self):
        case = next(case for case in CASES if case.facts["title"] == "int8")
        model = onnx.load(case.path.with_suffix(".onnx"))
        shapes = {tensor.name: list(tensor.dims) for tensor in model.graph.initializer}
        self.assertEqual(shapes["/hidden/weight"], [40, 30])
        self.assertEqual(shapes["/last/bias"], [3])

    def test_a_function_of_several_examples_takes_any_number(self):
        for title in "Linear", "Conv2d", "LSTM", "LayerNorm":
            for case in CASES:
                if case.facts["title"] == title:
                    graph = onnx.load(case.path.with_suffix(".onnx")).graph
                    self.assertEqual(graph.input[0].type.tensor_type.shape.dim[0].dim_param, "batch", title)


if __name__ == "__main__":
    unittest.main()

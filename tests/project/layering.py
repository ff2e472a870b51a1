"""Includes point down the layers, folder by folder, and programs use the public API alone."""

import posixpath
import re
import sys
from pathlib import Path

# From the bottom. A folder includes only earlier lines, so no folder is in a cycle, and folders on
# one line do not see each other.
LAYERS = """
devices/util
devices/system devices/math
devices/functors devices/noise
devices
devices/cpu devices/cuda/kernels devices/source
devices/cpu/kernels devices/cuda
params/files
params
params/formats nodes
dynet_lite/engine
dynet_lite/graph
dynet_lite/ops
dynet_lite/runtime dynet_lite/text
dynet_lite/builders dynet_lite/distributions dynet_lite/nn dynet_lite/report
dynet_lite/train
dynet_lite/function dynet_lite/evolution/samplers
dynet_lite/evolution/strategies dynet_lite/export/frozen
dynet_lite/evolution/options dynet_lite/export/c dynet_lite/export/onnx
dynet_lite/evolution/search dynet_lite/export
dynet_lite/evolution
dynet_lite/distributed
dynet_lite
dynet/compat
dynet
"""
LEVEL = {name: i for i, line in enumerate(LAYERS.splitlines()) for name in line.split()}
LIBRARY = ["devices", "params", "nodes", "dynet_lite", "dynet"]
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)
INSTRUCTION_SET = re.compile(r"hwy/.*|.*intrin\.h|arm_neon\.h|dynet_lite/devices/(cpu|cuda)/.*")
# Only these may reach past the graph to its engine.
SEE_THE_ENGINE = re.compile("dynet_lite/(engine|graph|runtime|report|function|export)")


def folder_of(include):
    """The library's folder that an include names, or None."""
    if not include.startswith(("dynet/", "dynet_lite/")):
        return None
    return posixpath.dirname(re.sub(r"^dynet_lite/(?=(devices|params|nodes)/)", "", include))


def library_faults(folder, text):
    if folder not in LEVEL:
        yield f"{folder}/ has no place in LAYERS"
        return
    for include in INCLUDE.findall(text):
        other = folder_of(include)
        if ".." in include:
            yield f"{include} is a relative path"
        elif other not in {None, folder} and LEVEL.get(other, len(LEVEL)) >= LEVEL[folder]:
            yield f"{include} is not in a layer below {folder}/"
        elif not folder.startswith("devices") and INSTRUCTION_SET.fullmatch(include):
            yield f"{include} belongs to a device"
        elif other == "dynet_lite/engine" and not SEE_THE_ENGINE.match(folder):
            yield f"{include} is for the graph to use"


def program_faults(text):
    for include in INCLUDE.findall(text):
        if folder_of(include) not in {None, "dynet", "dynet_lite"}:
            yield f"{include} is not a public header"
    if re.search(r"\bdetail::", text):
        yield "it uses dynet::detail"


def check_the_check():
    for folder, include in [
        ("params", "dynet_lite/nodes/op.h"),
        ("params/files", "dynet_lite/params/storage.h"),
        ("nodes", "hwy/highway.h"),
        ("dynet_lite/engine", "dynet_lite/graph/graph.h"),
        ("dynet_lite/ops", "dynet_lite/engine/tape.h"),
        ("dynet_lite/builders", "dynet_lite/report/metrics.h"),
        ("dynet_lite/train", "dynet_lite/expr.h"),
        ("dynet_lite/unlisted", "vector"),
    ]:
        assert list(library_faults(folder, f'#include "{include}"')), (folder, include)
    assert not list(library_faults("nodes", '#include "dynet_lite/params/storage.h"'))
    assert list(program_faults("#include <dynet_lite/devices/dim.h>"))


def main():
    check_the_check()
    root = Path(sys.argv[1])
    found = []
    for top in [*LIBRARY, "examples", "benchmarks", "python"]:
        for path in sorted((root / top).rglob("*")):
            folder = path.parent.relative_to(root).as_posix()
            # These benchmarks time the device's primitives, which have no public name.
            if path.suffix not in {".h", ".cc", ".cu"} or folder == "benchmarks/primitives":
                continue
            text = path.read_text(encoding="utf-8")
            faults = library_faults(folder, text) if top in LIBRARY else program_faults(text)
            found += [f"{path.relative_to(root)}: {fault}" for fault in faults]
    sys.exit("\n".join(found) or 0)


main()

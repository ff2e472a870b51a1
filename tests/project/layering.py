"""Includes point down the layers, and programs use the public API alone."""

import re
import sys
from pathlib import Path

LAYERS = ["devices", "params", "nodes", "dynet_lite", "dynet"]
INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]([^>"]+)[>"]', re.MULTILINE)
PUBLIC = re.compile(r"(dynet|dynet_lite)/[^/]+")
INSTRUCTION_SET = re.compile(r"hwy/.*|.*intrin\.h|arm_neon\.h|dynet_lite/devices/cpu/.*")


def layer_of(include):
    parts = include.split("/")
    if parts[0] == "dynet_lite" and parts[1] in LAYERS:
        return parts[1]
    return parts[0] if parts[0] in LAYERS else None


def faults(folder, text):
    """What is wrong with a file of that top-level folder."""
    for include in INCLUDE.findall(text):
        layer = layer_of(include)
        if ".." in include:
            yield f"{include} is a relative path"
        elif folder not in LAYERS:
            if layer and not PUBLIC.fullmatch(include):
                yield f"{include} is not a public header"
        elif layer and LAYERS.index(layer) > LAYERS.index(folder):
            yield f"{include} is in a layer above {folder}/"
        elif folder != "devices" and INSTRUCTION_SET.fullmatch(include):
            yield f"{include} belongs to a device"
    if folder not in LAYERS and re.search(r"\bdetail::", text):
        yield "it uses dynet::detail"


def check_the_check():
    assert list(faults("params", '#include "dynet_lite/nodes/node.h"'))
    assert list(faults("nodes", '#include "dynet_lite/graph/graph.h"'))
    assert list(faults("nodes", "#include <hwy/highway.h>"))
    assert list(faults("examples", "#include <dynet_lite/devices/dim.h>"))
    assert not list(faults("nodes", '#include "dynet_lite/params/storage.h"'))


def main():
    check_the_check()
    root = Path(sys.argv[1])
    found = []
    for folder in [*LAYERS, "examples", "benchmarks"]:
        for path in sorted((root / folder).rglob("*")):
            # These benchmarks time the device's primitives, which have no public name.
            if path.parent == root / "benchmarks" / "primitives":
                continue
            if path.suffix in {".h", ".cc", ".cu"}:
                text = path.read_text(encoding="utf-8")
                found += [f"{path.relative_to(root)}: {fault}" for fault in faults(folder, text)]
    sys.exit("\n".join(found) or 0)


main()

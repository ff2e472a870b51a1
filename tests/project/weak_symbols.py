"""Code built for a wide instruction set shares no function's name with other code.

The linker keeps one copy of each inline function. If it kept one that was compiled for AVX-512,
a CPU without that would crash in code that has nothing to do with the kernels.
"""

import subprocess
import sys

HIGHWAY_NAMESPACES = {"avx2": "N_AVX2", "avx512": "N_AVX3"}


def main():
    nm, isa, *objects = sys.argv[1:]
    marks = (f"::{isa}::", f"::{HIGHWAY_NAMESPACES[isa]}::")
    own = 0
    shared = []
    for path in objects:
        listing = subprocess.check_output([nm, "--demangle", "--defined-only", path], text=True)
        for line in listing.splitlines():
            _address, kind, name = line.split(maxsplit=2)
            if any(mark in name for mark in marks):
                own += 1
            # Clang's helper only calls std::terminate.
            elif kind == "W" and name != "__clang_call_terminate":
                shared.append(f"{path}: {name}")
    assert own > 0, f"no symbol is in the namespace {isa}"
    sys.exit("\n".join(shared) or 0)


main()

"""Checks that each source of a unity build also compiles by itself: compile_alone.py BUILD_FOLDER

In a unit, a file can lean on what the files before it include.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def commands_of(build: Path) -> list[list[str]]:
    """One command for each source, however many targets have it."""
    commands = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        sources = [entry["file"]]
        if Path(entry["file"]).parent.name == "Unity":
            sources = re.findall(r'^#include "(.*)"', Path(entry["file"]).read_text(), re.MULTILINE)
        for source in sources:
            commands[source] = [*words[: words.index("-o")], "-fsyntax-only", source]
    return list(commands.values())


def main() -> None:
    commands = commands_of(Path(sys.argv[1]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = sum(status != 0 for status in pool.map(subprocess.call, commands))
    print(f"{len(commands) - failures} of {len(commands)} sources compile alone")
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()

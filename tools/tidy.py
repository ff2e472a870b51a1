"""Runs clang-tidy on C++ files: tidy.py BUILD_FOLDER FILE...

Most of clang-tidy's time goes on the headers of the standard library, GoogleTest and Eigen, so a
target's files in one folder are checked as one. They are pasted together rather than included,
because some checks look at the main file alone.
"""

import bisect
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# From version 22 on it skips the system's headers, and takes a third of the time.
CLANG_TIDY = shutil.which("clang-tidy-22") or "clang-tidy"
GCC_ONLY = {"-fschedule-insns", "-fsched-pressure", "-Wno-maybe-uninitialized"}


@dataclass
class Unit:
    name: str
    files: list[Path]
    flags: list[str]


def flags_of(command: list[str]) -> list[str]:
    return [flag for flag in command[1 : command.index("-o")] if flag not in GCC_ONLY]


def units_of(build: Path, files: list[Path]) -> list[Unit]:
    # The kernels are compiled once for each instruction set. Checking the last is enough.
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): shlex.split(entry["command"]) for entry in entries}
    groups = defaultdict(list)
    units = []
    for file in files:
        if file in commands:
            output = commands[file][commands[file].index("-o") + 1]
            target = Path(output.partition(".dir/")[0]).name
            name = f"{target}-{'-'.join(file.parent.relative_to(ROOT).parts)}"
            groups[name, tuple(flags_of(commands[file]))].append(file)
        else:
            units.append(Unit(file.stem, [file], []))
    for number, ((name, flags), group) in enumerate(groups.items()):
        units.append(Unit(f"{name}-{number}", group, list(flags)))
    return sorted(units, key=lambda unit: -sum(file.stat().st_size for file in unit.files))


def paste(files: list[Path], pasted: Path) -> list[int]:
    """Returns the number of lines before each file."""
    lines: list[str] = []
    starts = []
    for file in files:
        starts.append(len(lines))
        included = {line for line in lines if line.startswith("#include")}
        lines += ["" if line in included else line for line in file.read_text().split("\n")]
    pasted.write_text("\n".join(lines))
    return starts


def clang_tidy(build: Path, file: Path, flags: list[str]) -> str:
    """Returns the findings. Without flags, clang-tidy takes those of a similar file."""
    command = [CLANG_TIDY, "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(file)]
    command += ["--", *flags] if flags else ["-p", str(build)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    return result.stdout or (f"{file}: {result.stderr}\n" if result.returncode != 0 else "")


def check(build: Path, unit: Unit) -> str:
    if len(unit.files) == 1:
        return clang_tidy(build, unit.files[0], unit.flags)
    pasted = build / f"{unit.name}.cc"
    starts = paste(unit.files, pasted)
    findings = clang_tidy(build, pasted, [*unit.flags, f"-iquote{unit.files[0].parent}"])
    if "[clang-diagnostic-error]" in findings:
        print(f"tidy: {unit.name} does not compile as one, so checking each file", file=sys.stderr)
        return "".join(clang_tidy(build, file, unit.flags) for file in unit.files)

    def original_place(match: re.Match[str]) -> str:
        index = bisect.bisect_left(starts, int(match[1])) - 1
        return f"{unit.files[index]}:{int(match[1]) - starts[index]}"

    return re.sub(rf"{re.escape(str(pasted))}:(\d+)", original_place, findings)


def main() -> None:
    build, *files = (Path(argument).resolve() for argument in sys.argv[1:])
    failed = False
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for findings in pool.map(lambda unit: check(build, unit), units_of(build, files)):
            print(findings, end="", flush=True)
            failed |= bool(findings)
    sys.exit(failed)


if __name__ == "__main__":
    main()

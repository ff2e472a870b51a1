"""Installs the library into a scratch folder, and uses it from there as a user would."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from manual import ROOT, fragments, programs

SKIPPED = 77
JOBS = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", os.cpu_count()))
CONSUMER = Path(__file__).parent / "consumer"
BRIDGES = {"dynet_lite/eigen.h", "dynet/tensor-eigen.h", "dynet_lite/serialized.h"}
DEPENDENCY = re.compile(r"/(Eigen|boost|hwy|nlohmann)/|/cuda[^/]*\.h$|/mpi\.h$")

check, cmake, build, compiler, flags = sys.argv[1:]
cxx = [compiler, *shlex.split(flags), "-std=c++17"]


def run(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def headers(prefix, _scratch):
    include = prefix / "include"
    assert {path.name for path in include.iterdir()} == {"dynet", "dynet_lite"}
    names = sorted({str(path.relative_to(include)) for path in include.rglob("*.h")} - BRIDGES)

    def compile_together(some, *options):
        source = "".join(f"#include <{name}>\n" for name in some)
        warnings = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
        return run(*cxx, *warnings, f"-I{include}", *options, "-xc++", "-", input=source)

    read = compile_together(names, "-M").split()
    pulled_in = [path for path in read if DEPENDENCY.search(path) and str(include) not in path]
    assert not pulled_in, f"the headers pull in {pulled_in[:5]}"

    entry_points = [[name] for name in names if name.count("/") == 1]
    with ThreadPoolExecutor(JOBS) as pool:
        list(pool.map(lambda some: compile_together(some, "-fsyntax-only"), [names, *entry_points]))


def build_consumer(scratch, *options):
    toolchain = [f"-DCMAKE_CXX_COMPILER={compiler}", f"-DCMAKE_CXX_FLAGS={flags}"]
    generator = re.search(r"CMAKE_GENERATOR:.*=(.*)", Path(build, "CMakeCache.txt").read_text())[1]
    run(cmake, CONSUMER, "-B", scratch, "-G", generator, *toolchain, *options)
    subprocess.run([cmake, "--build", scratch, "--parallel", str(JOBS)], check=True)
    for program in ("consumer", "consumer_precompiled"):
        run(scratch / program, cwd=scratch)
    assert list(scratch.rglob("cmake_pch.hxx.[gp]ch")), "no header was precompiled"


def find_package(prefix, scratch):
    build_consumer(scratch, f"-DCMAKE_PREFIX_PATH={prefix}")


def environment(prefix):
    folder = next(prefix.rglob("dynet_lite.pc")).parent
    return {**os.environ, "PKG_CONFIG_PATH": str(folder), "LD_LIBRARY_PATH": str(folder.parent)}


def pkg_config(prefix, scratch, link_flags=""):
    """Builds a project that was written for DyNet, with one line of its Makefile changed."""
    options = "$(shell pkg-config --cflags --libs dynet_lite)"
    (scratch / "Makefile").write_text((CONSUMER / "Makefile").read_text().replace("-ldynet", options))
    variables = [f"VPATH={CONSUMER}", f"CXX={shlex.join(cxx)}", f"LDFLAGS={link_flags}"]
    said = run("make", *variables, cwd=scratch, env=environment(prefix))
    run(scratch / "consumer", cwd=scratch, env=environment(prefix))
    return said


def owners(path):
    """The Debian packages that a file is from. They may have put it in /lib for /usr/lib."""
    path = os.path.realpath(path)
    said = subprocess.run(["dpkg", "-S", path, path.removeprefix("/usr")], capture_output=True)
    return set(re.findall(r"^([^: ]+):", said.stdout.decode(), re.MULTILINE))


def deb(_prefix, scratch):
    if not shutil.which("apt-cache"):
        sys.exit(SKIPPED)
    run(Path(cmake).with_name("cpack"), "-B", scratch, cwd=build)
    [package] = scratch.glob("libdynet-lite-dev_*.deb")
    run("dpkg-deb", "--extract", package, scratch / "root")
    linked = pkg_config(scratch / "root" / "usr", scratch, "-Wl,--trace")

    # Each file that the linker read comes with the package's dependencies, or with the compiler.
    depends = re.findall(r"(?:^|, )([^ ,\n]+)", run("dpkg-deb", "--field", package, "Depends"))
    run("dpkg-query", "--show", *depends)
    closure = run("apt-cache", "depends", "--recurse", "--important", "--installed", "g++", *depends)
    needed = set().union(*map(owners, set(re.findall(r"^/\S+\.(?:so|a)\b\S*$", linked, re.M))))
    assert any("boost" in name for name in needed), needed
    missing = {name for name in needed - set(closure.split()) if "clang" not in name}
    assert not missing, f"the package does not depend on {missing}"


def manual(prefix, scratch):
    """Compiles the manual's C++, and runs its whole programs."""
    env = environment(prefix)
    compile_flags = shlex.split(run("pkg-config", "--cflags", "dynet_lite", env=env))
    libraries = shlex.split(run("pkg-config", "--libs", "dynet_lite", env=env))
    run(*cxx, *compile_flags, "-fsyntax-only", "-xc++", "-", input=fragments())
    assert len(programs()) > 1
    for source in programs():
        options = [*compile_flags, "-Wall", "-Wextra", "-Werror", "-o", scratch / "program"]
        run(*cxx, *options, "-xc++", "-", "-xnone", *libraries, input=source)
        print(run(scratch / "program", "--dynet-seed=1", cwd=scratch, env=env))


def fetch_content(scratch):
    """Fetches the working tree's files, as a commit of their own."""
    origin = scratch / "origin"
    run("git", "init", "--quiet", "--initial-branch=main", origin)
    git = ["git", f"--git-dir={origin}/.git", f"--work-tree={ROOT}"]
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "-c", "user.name=test", "-c", "user.email=", "commit", "--quiet", "--message=Test")
    more = ["-DCMAKE_UNITY_BUILD=ON", *shlex.split(os.environ.get("CMAKE_ARGS", ""))]
    build_consumer(scratch / "build", f"-DFETCH_FROM={origin.as_uri()}", *more)


def main():
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if check == "fetch_content":
            return fetch_content(scratch)
        run(cmake, "--install", build, "--prefix", scratch / "first")
        # An installed tree must not depend on where it was put.
        prefix = (scratch / "first").rename(scratch / "moved")
        checks = [headers, find_package, pkg_config, deb, manual]
        {function.__name__: function for function in checks}[check](prefix, scratch)


main()

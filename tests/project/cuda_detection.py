"""Configures the project with mock CUDA toolkits that cannot build it."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

TOOLKITS = [
    ("11.5", "", "CUDA 11.5. Install 11.8"),
    ("12.4", "fatal error: cublas_v2.h: No such file or directory", "lacks cuBLAS's headers"),
    ("12.0", "error: unsupported GNU version!", "It said: error: unsupported GNU version!"),
]


def write_nvcc(path, version, complaint):
    path.write_text(
        "#!/bin/sh\n"
        f'[ "$1" = --version ] && echo "Cuda compilation tools, release {version}, V0" && exit\n'
        f'echo "{complaint}" >&2\n'
        "exit 1\n"
    )
    path.chmod(0o755)


def main():
    with tempfile.TemporaryDirectory() as folder:
        nvcc, build = Path(folder, "nvcc"), Path(folder, "build")
        command = [*sys.argv[1:], "-B", build, "-DBUILD_TESTING=OFF", "-DDYNET_LITE_MPI=OFF"]
        env = {**os.environ, "CUDACXX": str(nvcc)}
        for version, complaint, advice in TOOLKITS:
            write_nvcc(nvcc, version, complaint)
            for option, succeeds in ("-DDYNET_LITE_CUDA=ON", False), ("-UDYNET_LITE_CUDA", True):
                done = subprocess.run([*command, option], env=env, capture_output=True, text=True)
                assert (done.returncode == 0) == succeeds, done.stderr
                assert advice in " ".join(done.stderr.split()), done.stderr
            assert "no_gpus.cc" in (build / "compile_commands.json").read_text()


main()

import subprocess
import sys

import dynet
import pytest


@pytest.fixture(autouse=True)
def fresh_start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dynet.reset_random_seed(1)
    dynet.renew_cg()


@pytest.fixture
def python():
    """Runs another interpreter, which must succeed, and gives its output."""

    def run(*arguments, interpreter=sys.executable, **options):
        command = [interpreter, *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run

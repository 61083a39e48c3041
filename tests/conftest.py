"""What the tests of the built binary share. They need a release build."""

import os
import subprocess
from pathlib import Path

import pytest

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parent.parent / "target"))
BINARY = TARGET / "release" / "fewlabel"


@pytest.fixture
def fewlabel(tmp_path):
    """Runs a command in the test's folder, checks its exit code, and gives both outputs."""

    def run(command, code=0):
        arguments = [BINARY, *command.split()]
        done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == code and "panicked" not in done.stderr, done.stderr
        return done.stderr + done.stdout

    return run

"""What the tests of the built binary share. They need a release build."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parent.parent / "target"))
BINARY = TARGET / "release" / "fewlabel"
CLASSES = ["red", "green", "blue"]
ITEMS = 150

pytest_plugins = ["sitting"]


@pytest.fixture
def fewlabel(tmp_path):
    """Runs a command in the test's folder, checks its exit code, and gives both outputs."""

    def run(command, code=0):
        arguments = [BINARY, *command.split()]
        done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == code and "panicked" not in done.stderr, done.stderr
        return done.stderr + done.stdout

    return run


def class_of(row):
    return CLASSES[row % 3]


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    """A folder with photographs, texts and a table, and a project of each. Vectors stand in for
    the encoders."""
    folder, chance = tmp_path_factory.mktemp("inputs"), np.random.default_rng(0)
    places = np.eye(3)[np.arange(ITEMS) % 3]
    np.save(folder / "vectors.npy", places.repeat(20, 1) + chance.normal(0, 0.3, (ITEMS, 60)))
    (folder / "photos").mkdir()
    for row, place in enumerate(places):
        cells = Image.fromarray((chance.uniform(0, 120, (6, 8, 3)) + 120 * place).astype("u1"))
        cells.resize((640, 480)).save(folder / "photos" / f"{row:03}.jpg")
    texts = [f"<b>Message</b> {row} says that the lamp is {class_of(row)}" for row in range(ITEMS)]
    (folder / "texts.csv").write_text("\n".join(["text", *texts]))
    noisy = places + chance.normal(0, 0.1, places.shape)
    lines = [
        f"{r:.3f},{g:.3f},{b:.3f},123456789,{class_of(row)} lamp"
        for row, (r, g, b) in enumerate(noisy)
    ]
    (folder / "table.csv").write_text("\n".join(["r,g,b,account,note", *lines]))
    for kind, arguments in {
        "photos": "photos --embeddings vectors.npy",
        "texts": "texts.csv --embeddings vectors.npy",
        "table": "table.csv",
    }.items():
        command = [
            BINARY,
            "fit",
            *arguments.split(),
            "-o",
            f"{kind}.fewlabel",
            "--epochs",
            "100",
            "--clusters",
            "9",
        ]
        subprocess.run(command, cwd=folder, check=True)
    return folder


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))

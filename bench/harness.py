"""What every part of the benchmark shares: paths, timed commands and the row of results."""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("FEWLABEL_DATA", "data")).absolute()
LETTERS = DATA / "emnist-letters"
BUILT = ROOT / "target" / "release"
FEWLABEL = BUILT / "fewlabel"
THREADS = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
# The units of which more is better.
RATES = ("images/s", "texts/s", "GFLOP/s", "F1")

T = TypeVar("T")


@dataclass
class Row:
    work: str
    unit: str
    ours: float
    peer: str | None = None
    theirs: float | None = None
    our_accuracy: float | None = None
    their_accuracy: float | None = None
    our_megabytes: float | None = None

    @property
    def ratio(self) -> float | None:
        """Above 1, fewlabel is ahead."""
        if self.theirs is None:
            return None
        return self.ours / self.theirs if self.unit in RATES else self.theirs / self.ours


class Finished(NamedTuple):
    output: str
    seconds: float
    megabytes: float


def run(*command: object, threads: int = THREADS) -> Finished:
    # A child of this large process would count our memory as its own; one of `time` does not.
    flag, kilobyte = (["-l"], 1024) if sys.platform == "darwin" else (["-f", "%M maximum"], 1)
    with tempfile.NamedTemporaryFile("r") as usage:
        parts = ["time", *flag, "-o", usage.name, *map(str, command)]
        settings = os.environ | {"RAYON_NUM_THREADS": str(threads)}
        child, seconds = timed(
            lambda: subprocess.run(parts, env=settings, capture_output=True, text=True, check=False)
        )
        if child.returncode:
            sys.exit(f"{command} failed:\n{child.stderr}")
        peak = next(line for line in usage if "maximum" in line).split()[0]
    return Finished(child.stdout, seconds, int(peak) / kilobyte / 1024)


def measure(*arguments: object, threads: int = THREADS) -> dict[str, Any]:
    """Runs crates/pipeline/examples/measure.rs."""
    finished = run(BUILT / "examples" / "measure", *arguments, threads=threads)
    return json.loads(finished.output) | {"megabytes": finished.megabytes}


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def letters() -> tuple[np.ndarray, np.ndarray]:
    """The upright images, and their classes from 0."""

    def read(kind: str, header: int) -> np.ndarray:
        paths = sorted(LETTERS.glob(f"*-{kind}-idx*.gz"), reverse=True)
        return np.frombuffer(
            b"".join(gzip.decompress(p.read_bytes())[header:] for p in paths), "u1"
        )

    images = read("images", 16).reshape(-1, 28, 28).transpose(0, 2, 1).copy()
    return images, read("labels", 8).astype(int) - 1


def photographs(name: str, scratch: Path) -> list[Path]:
    with zipfile.ZipFile(DATA / "photos" / f"{name}.zip") as archive:
        archive.extractall(scratch / name)
    return sorted(path for path in (scratch / name).rglob("*") if path.suffix in (".jpg", ".png"))


def messages(file: str) -> list[str]:
    return pl.read_csv(DATA / file)["text"].to_list()


def as_vectors(images: np.ndarray, width: int) -> np.ndarray:
    """Stand-ins for embeddings: random mixtures of the pixels."""
    mixing = np.random.default_rng(0).standard_normal((784, width), np.float32) / 2550
    return np.tanh(images.reshape(-1, 784) @ mixing)


def write_labels(path: Path, truth: np.ndarray, count: int) -> Path:
    rows = np.random.default_rng(0).permutation(len(truth))[:count]
    path.write_text("item,label\n" + "".join(f"{row},{truth[row]}\n" for row in rows))
    return path

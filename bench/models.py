"""Both models beside PyTorch."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from harness import DATA, FEWLABEL, LETTERS, ROOT, THREADS, Row, letters, measure, run


def pytorch(script: str) -> dict[str, Any]:
    finished = run(sys.executable, ROOT / "bench" / script, LETTERS, "--threads", THREADS)
    return json.loads(finished.output) | {"megabytes": finished.megabytes}


def default(scratch: Path) -> Iterator[Row]:
    yield Row("matrix product", "GFLOP/s", measure("limit")["gflops"])
    peer, own = pytorch("prototype.py"), measure("default", DATA)
    rate, seconds = own["images_per_second"], sum(peer["seconds"].values())
    yield Row("training the default model", "images/s", rate, "PyTorch", peer["images_per_second"])
    one_thread = measure("default", DATA, threads=1)["images_per_second"]
    yield Row("training it on one thread", "images/s", one_thread)
    yield Row(
        "peak memory of the default model", "MB", own["megabytes"], "PyTorch", peer["megabytes"]
    )
    for name, found in (("default model", own), ("small model", measure("quick", DATA))):
        accuracies = found["accuracy"], peer["accuracy"]["291"]["soft"]
        work = f"files to posteriors, {name}"
        yield Row(work, "s", found["seconds"], "PyTorch", seconds, *accuracies, found["megabytes"])
    np.save(scratch / "letters.npy", letters()[0])
    fit = run(FEWLABEL, "fit", scratch / "letters.npy", "-o", scratch)
    yield Row(
        "fit with its defaults", "s", fit.seconds, "PyTorch", seconds, our_megabytes=fit.megabytes
    )


def article(_: Path) -> Iterator[Row]:
    peer = pytorch("article.py")["images_per_second"]
    for objective in ("exact", "sampled"):
        own = measure(objective, DATA)["images_per_second"]
        yield Row(
            f"the article's size, {objective} objective", "images/s", own, "PyTorch, exact", peer
        )

"""Both models beside PyTorch."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from harness import DATA, FEWLABEL, LETTERS, ROOT, THREADS, Row, letters, measure, run
from prototype import accuracies


def pytorch(script: str) -> dict[str, Any]:
    finished = run(sys.executable, ROOT / "bench" / script, LETTERS, "--threads", THREADS)
    return json.loads(finished.output) | {"megabytes": finished.megabytes}


def default(scratch: Path) -> Iterator[Row]:
    yield Row("matrix product", "GFLOP/s", measure("limit")["gflops"])
    (images, truth), file = letters(), scratch / "posteriors"

    def ours(model: str, threads: int = THREADS) -> dict[str, Any]:
        """It is scored by the peer's own decoder, on the peer's own draws of labels."""
        found = measure(model, DATA, file, threads=threads)
        posterior = torch.from_numpy(np.fromfile(file, "f4").reshape(len(truth), -1))
        return found | {"accuracy": accuracies(posterior, torch.from_numpy(truth), 291)["soft"]}

    peer, own = pytorch("prototype.py"), ours("default")
    rate, seconds = own["images_per_second"], sum(peer["seconds"].values())
    yield Row("training the default model", "images/s", rate, "PyTorch", peer["images_per_second"])
    alone = ours("default", threads=1)["images_per_second"]
    yield Row("training it on all threads", "images/s", rate, "one thread", alone)
    yield Row("its peak memory", "MB", own["megabytes"], "PyTorch", peer["megabytes"])
    for name, found in (("default model", own), ("small model", ours("quick"))):
        scores = found["accuracy"], peer["accuracy"]["291"]["soft"]
        work = f"files to posteriors, {name}"
        yield Row(work, "s", found["seconds"], "PyTorch", seconds, *scores, found["megabytes"])
    np.save(scratch / "letters.npy", images)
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

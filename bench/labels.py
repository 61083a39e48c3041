"""Accuracy through the commands, where no experiment reaches: many labels, and additions."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from harness import DATA, FEWLABEL, Row, letters, run
from sklearn.datasets import make_classification

DRAWS = 3


def digits() -> tuple[np.ndarray, np.ndarray]:
    images, labels = (
        np.frombuffer(gzip.decompress(next(DATA.glob(f"mnist/train-{kind}*")).read_bytes()), "u1")
        for kind in ("images", "labels")
    )
    return images[16:].reshape(-1, 28, 28), labels[8:]


def fit(items: np.ndarray, project: Path, seed: int = 0) -> Path:
    np.save(project.with_suffix(".npy"), items)
    run(FEWLABEL, "fit", project.with_suffix(".npy"), "-o", project, "--seed", seed)
    return project


def give(project: Path, rows: np.ndarray, truth: np.ndarray) -> None:
    pl.DataFrame({"item": rows, "label": truth[rows]}).write_csv(project / "labels.csv")


def are_right(project: Path, truth: np.ndarray) -> np.ndarray:
    run(FEWLABEL, "predict", project, "-o", project / "out.parquet")
    return pl.read_parquet(project / "out.parquet")["label"].to_numpy() == truth.astype(str)


def ask(project: Path, count: int, truth: np.ndarray) -> np.ndarray:
    """Answers one round of `suggest`, and gives all rows that have a label."""
    run(FEWLABEL, "suggest", project, "-n", count)
    rows = pl.read_csv(project / "labels.csv")["item"].to_numpy()
    give(project, rows, truth)
    return rows


def doubling(title: str, project: Path, truth: np.ndarray) -> Iterator[Row]:
    """From about 50 labels to 80% of the items. The other 20% are the test items throughout."""
    pool, test = np.split(np.random.default_rng(0).permutation(len(truth)), [len(truth) * 4 // 5])
    orders = [np.random.default_rng(draw).permutation(pool) for draw in range(DRAWS)]

    def score(count: int) -> float:
        scores = []
        for order in orders[: 1 if count == len(pool) else DRAWS]:
            give(project, order[:count], truth)
            scores.append(100 * are_right(project, truth)[test].mean())
        return float(np.mean(scores))

    counts = [
        len(pool) >> halvings for halvings in range(12, -1, -1) if len(pool) >> halvings >= 40
    ]
    curve = [score(count) for count in counts]
    print(title, dict(zip(counts, np.round(curve, 2).tolist(), strict=True)))
    yield Row(f"{title}: the least gain from doubling the labels", "points", min(np.diff(curve)))
    for count, accuracy in list(zip(counts, curve, strict=True))[-2:]:
        yield Row(f"{title}: from {count:,} labels", "%", accuracy)


def many_labels(scratch: Path) -> Iterator[Row]:
    images, truth = (part[:40_000] for part in digits())
    yield from doubling("MNIST as vectors", fit(images.reshape(-1, 784), scratch / "mnist"), truth)
    points, truth = make_classification(
        40_000, 12, n_informative=6, n_classes=5, class_sep=2, random_state=0
    )
    yield from doubling("make_classification", fit(points, scratch / "made"), truth)
    parts = [DATA / "banking77" / f"{part}.csv" for part in ("train", "test")]
    run(FEWLABEL, "fit", *parts, "-o", scratch / "bank")
    truth = pl.concat(map(pl.read_csv, parts))["category"].to_numpy()
    yield from doubling("Banking77", scratch / "bank", truth)
    images, truth = letters()
    yield from doubling("letters", fit(images, scratch / "letters"), truth)


def additions(scratch: Path) -> Iterator[Row]:
    """MNIST without its sevens gets 50 chosen labels, 2,000 more digits, and 10 more labels."""
    images, classes = digits()
    old, new = np.flatnonzero(classes[:58_000] != 7), np.arange(58_000, 60_000)
    everything = np.concatenate([old, new])
    project, truth = fit(images[old], scratch / "grown"), classes[everything]
    for count in (30, 20):
        ask(project, count, truth)
    np.save(scratch / "more.npy", images[new])
    added = run(FEWLABEL, "add", project, scratch / "more.npy")
    print(added.output)
    yield Row("adding 2,000 digits to 51,900", "s", added.seconds, our_megabytes=added.megabytes)
    rows, fresh = ask(project, 10, truth), fit(images[everything], scratch / "fresh")
    give(fresh, rows, truth)
    unlabelled, right = ~np.isin(np.arange(len(truth)), rows), are_right(project, truth)
    yield Row("the new sevens that are named", "%", 100 * right[unlabelled & (truth == 7)].mean())
    yield Row("all digits", "%", 100 * right[unlabelled].mean())
    yield Row("all digits, by a fresh fit", "%", 100 * are_right(fresh, truth)[unlabelled].mean())

"""How far confidences, the rough accuracy and suspects can be trusted, on every kind of data."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import fewlabel
import numpy as np
from cleanlab.filter import find_label_issues
from harness import Row
from projects import fitted
from safetensors.numpy import load_file
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

SEEDS = 3
# For each seed, so 21 in all.
DRAWS = 7
BINS = 15
# Budgets of 3 labels a class or more. The decoder's settings were chosen on the first group.
TUNED = {
    "flowers": (20, 100),
    "solar-cells": (20, 100),
    "banking77": (385,),
    "german-news": (30, 100),
    "adults": (20, 100),
    "wine": (10, 40),
    "letters": (100, 291),
    "fashion-mnist": (30, 100),
}
OTHERS = {
    "cifar25": (125,),
    "hwu64": (320,),
    "ag-news": (20, 100),
    "penguins": (10, 40),
    "breast_cancer": (10, 40),
    "mnist": (30, 100),
}


@dataclass
class Tally:
    """Pooled over draws."""

    surplus: np.ndarray = field(default_factory=lambda: np.zeros(BINS))
    items: int = 0
    # For each draw: whether the rough range holds the accuracy, and its width.
    ranges: list[tuple[bool, float]] = field(default_factory=list)

    def add(self, project: fewlabel.Project, truth: np.ndarray, rows: list[int]) -> None:
        labels = {row: truth[row] for row in rows}
        table = project.predict(labels).drop(rows)
        is_right = table["label"].to_numpy() == truth[table.index]
        confidence = table["confidence"].to_numpy()
        bins = (confidence * BINS).astype(int).clip(max=BINS - 1)
        self.surplus += np.bincount(bins, confidence - is_right, BINS)
        self.items += len(table)
        _, low, high = table.attrs["rough_accuracy"]
        self.ranges.append((low <= is_right.mean() <= high, high - low))

    def error(self) -> float:
        return float(np.abs(self.surplus).sum() / self.items)


def drawn(truth: np.ndarray, count: int, draw: int) -> list[int]:
    return np.random.default_rng([draw, count]).permutation(len(truth))[:count].tolist()


def chosen(project: fewlabel.Project, truth: np.ndarray, count: int) -> list[int]:
    rows: list[int] = []
    for rounds_left in range(4, 0, -1):
        rows += project.suggest(-((len(rows) - count) // rounds_left), {r: truth[r] for r in rows})
    return rows


def asked_surplus(project: fewlabel.Project, truth: np.ndarray, rows: list[int]) -> list[float]:
    """Confidence less rightness, for the items that `suggest` asks for next."""
    labels = {row: truth[row] for row in rows}
    asked = project.suggest(max(20, len(rows) // 4), labels)
    table = project.predict(labels).loc[asked]
    return list(table["confidence"] - (table["label"] == truth[asked]))


def calibration(_: Path) -> Iterator[Row]:
    ranges = []
    for name, budgets in (TUNED | OTHERS).items():
        kinds = ("random", "chosen", "random, half of the classes at random")
        tallies = {(count, kind): Tally() for count in budgets for kind in kinds}
        surplus = []
        for seed in range(SEEDS):
            project, truth = fitted(name, seed)
            chance = np.random.default_rng(seed)
            noise = chance.integers(truth.max() + 1, size=len(truth))
            unsuited = np.where(chance.random(len(truth)) < 0.5, noise, truth)
            for count in budgets:
                for draw in range(seed * DRAWS, (seed + 1) * DRAWS):
                    tallies[count, kinds[0]].add(project, truth, drawn(truth, count, draw))
                    tallies[count, kinds[2]].add(project, unsuited, drawn(truth, count, draw))
                rows = chosen(project, truth, count)
                tallies[count, kinds[1]].add(project, truth, rows)
                surplus += asked_surplus(project, truth, rows)
        title = name if name in TUNED else f"{name} (not tuned on)"
        for (count, kind), tally in tallies.items():
            yield Row(
                f"{title}: calibration error from {count} {kind}", "points", 100 * tally.error()
            )
            ranges += tally.ranges if kind != kinds[2] else []
        yield Row(
            f"{title}: confidence less accuracy on suggested items",
            "points",
            100 * float(np.mean(surplus)),
        )
    held, width = np.mean(ranges, axis=0)
    yield Row("runs in which the rough range holds the accuracy", "%", 100 * held)
    yield Row("its mean width", "points", 100 * width)


def suspects(_: Path) -> Iterator[Row]:
    """Of 10 random labels a class, a tenth are wrong. cleanlab gets the points that we use."""
    for name in (
        "letters",
        "mnist",
        "flowers",
        "cifar25",
        "banking77",
        "ag-news",
        "wine",
        "breast_cancer",
        "penguins",
    ):
        counts = np.zeros((2, 2))
        for seed in range(SEEDS):
            project, truth = fitted(name, seed)
            classes = truth.max() + 1
            vectors = load_file(project.folder / "project.safetensors")["points"]
            for draw in range(seed * DRAWS, (seed + 1) * DRAWS):
                chance = np.random.default_rng(draw)
                each = [
                    chance.choice(np.flatnonzero(truth == c), 10, replace=False)
                    for c in range(classes)
                ]
                rows = chance.permutation(np.concatenate(each))
                is_wrong = np.arange(len(rows)) < classes
                given = (truth[rows] + is_wrong * chance.integers(1, classes, len(rows))) % classes
                ours = project.predict(dict(zip(rows, given, strict=True)))["suspect"].to_numpy()[
                    rows
                ]
                chances = cross_val_predict(
                    LogisticRegression(C=30, max_iter=500),
                    vectors[rows],
                    given,
                    method="predict_proba",
                )
                for side, flagged in enumerate([ours, find_label_issues(given, chances, n_jobs=1)]):
                    counts[side] += 2 * np.sum(flagged & is_wrong), flagged.sum() + is_wrong.sum()
        ours, theirs = 100 * counts[:, 0] / counts[:, 1]
        yield Row(f"{name}: F1 of the suspects", "F1", ours, "cleanlab", theirs)

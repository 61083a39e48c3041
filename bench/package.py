"""The Python package beside the command line, and beside scikit-learn's semi-supervised methods."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import fewlabel
import numpy as np
import polars as pl
from harness import FEWLABEL, Row, letters, run, timed, write_labels
from sklearn.linear_model import LogisticRegression
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier

LABELS = 291


def through_python(items: np.ndarray, labels: Path) -> np.ndarray:
    return fewlabel.fit(items, verbose=False).predict(labels)["label"].to_numpy()


def package(scratch: Path) -> Iterator[Row]:
    images, classes = letters()
    # The same array for all: the stroke features, reduced as the peers need it.
    vectors = fewlabel.embed(images, verbose=False)
    vectors -= vectors.mean(axis=0)
    vectors = vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, -128:]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    for count in (2000, len(images)):
        items, truth, folder = vectors[:count], classes[:count], scratch / f"{count}"
        labels, out = (
            write_labels(scratch / "labels.csv", truth, LABELS),
            scratch / f"{count}.parquet",
        )
        np.save(scratch / "items.npy", items)
        seconds = run(FEWLABEL, "fit", scratch / "items.npy", "-o", folder).seconds
        seconds += run(FEWLABEL, "predict", folder, "--labels", labels, "-o", out).seconds
        ours, our_seconds = timed(partial(through_python, items, labels))
        assert np.array_equal(ours, pl.read_parquet(out)["label"].cast(int).to_numpy())
        yield Row(
            f"fit and predict, {count:,} x 128", "s", our_seconds, "the command line", seconds
        )

        known = np.full(count, -1)
        rows = pl.read_csv(labels)["item"].to_numpy()
        known[rows] = truth[rows]
        model, our_seconds = timed(partial(fewlabel.FewLabelClassifier().fit, items, known))
        accuracy = np.mean((model.transduction_ == truth)[known < 0])
        for name, peer in {
            "LabelSpreading": LabelSpreading(kernel="knn", n_neighbors=10, alpha=0.9, n_jobs=-1),
            "SelfTrainingClassifier": SelfTrainingClassifier(
                LogisticRegression(C=30, max_iter=300)
            ),
        }.items():
            seconds = timed(partial(peer.fit, items, known))[1]
            theirs = peer.transduction_ if name == "LabelSpreading" else peer.predict(items)
            right = np.mean((theirs == truth)[known < 0])
            yield Row(
                f"FewLabelClassifier, {count:,} x 128",
                "s",
                our_seconds,
                name,
                seconds,
                accuracy,
                right,
            )

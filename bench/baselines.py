"""Each baseline beside its peer, on the same stroke features and labels, with the same settings.

The time is that of fitting and then labelling all 145,600 items, on one core. For k-means and the
mixture it is that of the clustering, on all cores. Neither side counts the neighbour search.
"""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import graphlearning
import numpy as np
import polars as pl
import torch
from harness import DATA, FEWLABEL, THREADS, Row, letters, measure, run, timed
from prototype import nearest_neighbours
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

# From the labelled rows and their classes to a class for every item.
Peer = Callable[[np.ndarray, np.ndarray], np.ndarray]


def supervised(items: np.ndarray, model: Any) -> Peer:
    return lambda rows, classes: model.fit(items[rows], classes).predict(items)


def by_vote(cluster: Callable[[], np.ndarray]) -> Peer:
    def predict(rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
        clusters, votes = cluster(), np.zeros((100, 26))
        np.add.at(votes, (clusters[rows], classes), 1)
        return np.where(votes.any(1), votes.argmax(1), -1)[clusters]

    return predict


def leading(items: np.ndarray, width: int) -> np.ndarray:
    return items[:, :width] / items[:, :width].std()


def propagation(items: np.ndarray) -> Peer:
    points = items[:, :64] / np.linalg.norm(items[:, :64], axis=1, keepdims=True)
    near = np.c_[np.arange(len(items)), nearest_neighbours(torch.from_numpy(points)).numpy()]
    distances = np.linalg.norm(points[near] - points[:, None], axis=2).astype(float)
    weights = graphlearning.weightmatrix.knn(None, 10, knn_data=(near, distances))
    return graphlearning.ssl.laplace(weights, reweighting="poisson").fit_predict


def peers(items: np.ndarray) -> Iterator[tuple[str, int, str, Peer]]:
    """The method, the number of labels, the peer's name and the peer."""
    learn, library = partial(supervised, items), "scikit-learn"
    mlp = MLPClassifier(
        (256, 128), alpha=0.1, batch_size=128, learning_rate_init=3e-3, max_iter=30, random_state=0
    )
    trees = XGBClassifier(
        n_estimators=200,
        max_depth=6,
        learning_rate=0.1,
        subsample=0.9,
        colsample_bytree=0.15,
        min_child_weight=0.1,
        max_bin=32,
        n_jobs=1,
    )
    kmeans = KMeans(100, n_init=1, max_iter=50, random_state=0)
    mixture = GaussianMixture(100, tol=0.02, reg_covar=0.1, max_iter=1000, random_state=0)
    narrow, sample = leading(items, 32), np.random.default_rng(0).permutation(len(items))[:60_000]
    yield "mlp", 1456, library, learn(mlp)
    yield "mlp", 7280, library, learn(mlp)
    yield "logistic", 7280, library, learn(LogisticRegression(C=0.2, max_iter=2000))
    yield "boosting", 1456, "XGBoost", learn(trees)
    yield "forest", 1456, library, learn(RandomForestClassifier(random_state=0))
    yield "graph", 291, "GraphLearning", propagation(items)
    yield "kmeans", 1456, library, by_vote(lambda: kmeans.fit_predict(leading(items, 64)))
    yield "mixture", 1456, library, by_vote(lambda: mixture.fit(narrow[sample]).predict(narrow))


def baselines(scratch: Path) -> Iterator[Row]:
    warnings.simplefilter("ignore", ConvergenceWarning)
    measure("features", DATA, scratch / "features")
    truth = letters()[1]
    items = np.fromfile(scratch / "features", "f4").reshape(len(truth), -1)
    for method, labels, name, peer in peers(items):
        (scratch / "one.toml").write_text(
            f'dataset = "emnist-letters"\nbudgets = [{labels}]\n'
            f'[[baseline]]\nmethod = "{method}"\nfeatures = ["strokes"]\ndraws = 1'
        )
        run(FEWLABEL, "reproduce", scratch / "one.toml", "--out", scratch, "--data-dir", DATA)
        own = pl.read_parquet(scratch / "runs.parquet").row(0, named=True)
        rows = pl.read_parquet(scratch / "draws.parquet")["items"][0].to_numpy().astype(int)
        clusters = own["n_clusters"] is not None
        with threadpool_limits(THREADS if clusters else 1):
            predicted, seconds = timed(partial(peer, rows, truth[rows]))
        ours = own["prepare_seconds"] * clusters + own["fit_seconds"] + own["predict_seconds"]
        accuracy = float(np.delete(predicted == truth, rows).mean())
        yield Row(
            f"{method}, {labels:,} labels", "s", ours, name, seconds, own["accuracy"], accuracy
        )

"""The engine as a semi-supervised estimator of scikit-learn."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from . import _native
from ._frames import is_from, is_gap
from ._progress import QUIET, Show
from ._project import as_matrix, fit
from ._sources import is_path, opened

PROJECT_FILE = "project.safetensors"


class FewLabelClassifier(ClassifierMixin, BaseEstimator):
    """Finds clusters in all of `X`, and names them from the few labels in `y`.

    `X` is an array, a data frame with columns of any kind, or a list of texts or of image paths.

    Args:
        features: "table", "embeddings", "photos", "text", "strokes" or "pixels". By default it
            follows from the data.
        encoder: A pretrained model for photographs or text, by its name on the hub or its folder.
        clusters: Of each model. By default 300, or fewer for few items.
        epochs: Passes over the items. By default they follow from the number of items.
        random_state: The seed. A whole number gives what `fewlabel fit --seed` gives.
        verbose: Whether to show progress, and say how the data was read.

    Attributes:
        classes_: The labels that were given, sorted.
        transduction_: For each item of `X`, its given label or else its predicted one.
        label_distributions_: (items, classes): the probabilities behind `transduction_`.
        n_features_in_: The number of columns of `X`, if it has any.
        feature_names_in_: Their names, if it has those.
    """

    def __init__(
        self,
        *,
        features: str | None = None,
        encoder: str | None = None,
        clusters: int | None = None,
        epochs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool = False,
    ) -> None:
        self.features = features
        self.encoder = encoder
        self.clusters = clusters
        self.epochs = epochs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> FewLabelClassifier:
        """`y` has a label for each item, and -1 where that is unknown."""
        if y is None:
            raise ValueError("FewLabelClassifier requires y to be passed, but the target y is None")
        X, y = self._checked(X, reset=True), column_or_1d(y, warn=True)
        if len(y) != len(X):
            raise ValueError(f"X has {len(X)} items, and y has {len(y)}")
        is_known = [label not in (-1, "-1") for label in y] if y.dtype.kind in "OU" else y != -1
        rows = np.flatnonzero(is_known)
        if len(rows) == 0 or (y.dtype == object and any(map(is_gap, y))):
            raise ValueError("y needs at least one label, and -1 for each that is unknown")
        given = np.array(y[rows].tolist()) if y.dtype == object else y[rows]
        check_classification_targets(given)
        self.classes_, places = np.unique(given, return_inverse=True)
        # Texts that sort as the classes do.
        self._labels = [(int(row), f"{place:06}") for row, place in zip(rows, places, strict=True)]

        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        options: Any = {"features": self.features, "encoder": self.encoder, "verbose": self.verbose}
        project = fit(X, clusters=self.clusters, epochs=self.epochs, seed=int(seed), **options)
        if len(project) != len(X):
            raise ValueError("not every file is one readable image, so the rows would not match")
        self._adopt(project._native, project._temporary)

        self.label_distributions_ = summing_to_one(self._predictor.probabilities(None, QUIET))
        self.label_distributions_[rows] = np.arange(len(self.classes_)) == places[:, None]
        self.transduction_ = self.classes_[self.label_distributions_.argmax(axis=1)]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """(items, classes), given that each item is of one of `classes_`."""
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        with opened(X, {}) as source:
            chances = summing_to_one(self._predictor.probabilities(source, Show(self.verbose)))
        if len(chances) != len(X):
            raise ValueError("not every file is one readable image, so the rows would not match")
        return chances

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class of each item."""
        chances = self.predict_proba(X)
        return self.classes_[chances.argmax(axis=1)]

    def _checked(self, X: Any, reset: bool) -> Any:
        """The engine reads frames, texts and paths by itself."""
        if is_from("pandas", "DataFrame", X) or is_from("polars", "DataFrame", X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        is_list = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
        if is_list and is_path(next(iter(X), None)):
            return X
        return validate_data(self, X, reset=reset, allow_nd=True, ensure_min_samples=1 + reset)

    def _adopt(self, project: _native.Project, folder: TemporaryDirectory[str] | None) -> None:
        self._folder = folder
        self._predictor = project.predictor(self._labels, None, 0.0, QUIET)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if state.pop("_predictor", None):
            state["_project"] = Path(state.pop("_folder").name, PROJECT_FILE).read_bytes()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        project = state.pop("_project", None)
        super().__setstate__(state)
        if project:
            folder = TemporaryDirectory(prefix="fewlabel-")
            Path(folder.name, PROJECT_FILE).write_bytes(project)
            self._adopt(_native.Project.open(Path(folder.name), QUIET), folder)


def summing_to_one(matrix: tuple[bytearray, int]) -> np.ndarray:
    """An item that is like none of the training's gets the same chance for every class."""
    chances = as_matrix(*matrix).astype(float) + 1e-30
    return chances / chances.sum(axis=1, keepdims=True)

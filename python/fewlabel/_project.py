"""A project, with items known by the input's index and labels that keep their type."""

from __future__ import annotations

import itertools
import os
import sys
import webbrowser
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from . import _native
from ._frames import as_table, is_from, is_gap
from ._progress import QUIET, Show
from ._sources import ReadOptions, is_path, keys_of, opened
from ._spelling import Spelling

if TYPE_CHECKING:
    from typing_extensions import Unpack

FilePath: TypeAlias = str | os.PathLike[str]
# A mapping or a pandas Series by index, one value for each item, or a labels file.
Labels: TypeAlias = Any


def fit(
    data: Any,
    folder: FilePath | None = None,
    *,
    clusters: int | None = None,
    epochs: int | None = None,
    seed: int = 0,
    changed_items: Literal["replace", "same"] | None = None,
    verbose: bool = True,
    **options: Unpack[ReadOptions],
) -> Project:
    """Finds the clusters of `data`, without labels, as `fewlabel fit` does.

    Args:
        data: A file or a folder, a named set such as "digits", an array, a pandas or polars
            frame, a list of texts, or a list of paths of images.
        folder: Where the project is kept. Without one it is temporary until it is saved.
        clusters: Of each model. By default 300, or fewer for few items.
        epochs: Passes over the items. By default they follow from the number of items.
        seed: The same seed gives the same project.
        changed_items: If `folder` has a project whose names now get other content: "replace"
            takes them for other items, and "same" for the same items, corrected.
        verbose: Whether this and later calls show progress, and say how the data was read.
        options: The command's flags for reading, such as `text_column="body"`, `features="photos"`
            or `column={"zip": "category"}`. `embeddings` may also be an array.
    """
    temporary = TemporaryDirectory(prefix="fewlabel-") if folder is None else None
    place = Path(temporary.name if temporary else folder or ".").expanduser().absolute()
    for name, value in [("clusters", clusters), ("epochs", epochs), ("seed", seed)]:
        check_range(name, value or 0, 2**63)
    with opened(data, options) as source:
        native = _native.Project.fit(
            source, place, (clusters, epochs, seed), changed_items, Show(verbose)
        )
    project = Project(native, place, source.keys(native.names(), native.count()), verbose)
    project._temporary, project._library = temporary, source.library
    project._learn_label_types(data, options.get("label_column", "label"))
    return project


def load(folder: FilePath, *, verbose: bool = True) -> Project:
    """Opens a project of Python or of the command line. Its index is its items' names."""
    place = Path(folder).expanduser().absolute()
    native = _native.Project.open(place, QUIET)
    return Project(native, place, keys_of(native.names(), native.count()), verbose)


def embed(data: Any, *, verbose: bool = True, **options: Unpack[ReadOptions]) -> np.ndarray:
    """The vectors of `data`, a row for each item in order, as `fewlabel embed` writes them.

    The arguments are those of `fit`. A folder's files come in the order of their names.
    """
    with opened(data, options) as source:
        names, vectors = _native.embed(source, Show(verbose))
    if source.files and names != source.files:
        raise ValueError("not every file is one readable image, so the rows would not match")
    return as_matrix(*vectors)


def as_matrix(numbers: bytearray, width: int) -> np.ndarray:
    return np.frombuffer(numbers, np.float32).reshape(-1, width)


def check_range(name: str, value: float, most: float) -> None:
    if not 0 <= value <= most:
        raise ValueError(f"`{name}` must be from 0 to {most}, not {value}")


class Project:
    """What `fit` and `load` give.

    Wherever a method takes `labels`, they are a mapping or a pandas Series by the input's index, a
    list or an array with a value for each item, or the path of a labels file. `None`, NaN and ""
    mean unknown. Without them, the project's own `labels` count.

    Attributes:
        folder: Where the project and its own labels lie.
        index: What each item is called, in order.
    """

    def __init__(self, native: _native.Project, folder: Path, index: Any, verbose: bool) -> None:
        self.folder = folder
        self.index = index
        self._native = native
        self._verbose = verbose
        self._spelling = Spelling()
        self._library: str | None = None
        self._temporary: TemporaryDirectory[str] | None = None
        self._server: _native.Server | None = None

    def __len__(self) -> int:
        return self._native.count()

    def __repr__(self) -> str:
        place = "not saved" if self._temporary else f"in {self.folder}"
        return f"<fewlabel.Project of {len(self)} items, {place}>"

    @property
    def labels(self) -> dict[Any, Any]:
        """The project's own labels by index: from the input, from `record` and from the page."""
        pairs = self._pairs(None)
        keys = self._keys([row for row, _ in pairs])
        return dict(zip(keys, self._spelling.read([text for _, text in pairs]), strict=True))

    def record(self, labels: Labels) -> None:
        """Adds `labels` to the project's own, or changes those."""
        self._native.record(self._pairs(labels), QUIET)

    def suggest(self, count: int = 20, labels: Labels = None, *, audit: bool = False) -> list[Any]:
        """The index of up to `count` items to label next, the most useful first.

        With `audit` they are random ones, on which the accuracy can be measured.
        """
        check_range("count", count, 10_000)
        return self._keys(self._native.suggest(self._pairs(labels), count, audit, QUIET))

    def predict(
        self,
        labels: Labels = None,
        new: Any = None,
        *,
        min_confidence: float = 0.0,
        class_shares: Literal["equal"] | Mapping[Any, float] | None = None,
        **options: Unpack[ReadOptions],
    ) -> Any:
        """A table of label, confidence, cluster, runner_up, given and suspect, for each item.

        It is a pandas frame with the input's index. For polars' input it is a polars frame, and
        without pandas a dict of arrays; those have the index as `item`. A pandas frame of the
        project's own items has `rough_accuracy` in its `attrs`.

        Args:
            labels: See the class.
            new: Other items to predict, in any form that `fit` takes, with its `options`.
            min_confidence: Under it, the label is `None`.
            class_shares: The size of each class, only if that is known.
        """
        predictor = self._predictor(labels, class_shares, min_confidence)
        if new is None:
            lists, index, library = predictor.predict(None, QUIET)[1], self.index, self._library
        else:
            with opened(new, options) as source:
                names, lists = predictor.predict(source, Show(self._verbose))
            index, library = source.keys(names, len(lists["label"])), source.library
        columns = {
            name: self._spelling.column(predictor.classes(), values)
            if name in ("label", "runner_up")
            else np.array(values)
            for name, values in lists.items()
        }
        table = as_table(columns, index, library)
        if new is None and hasattr(table, "attrs"):
            table.attrs["rough_accuracy"] = predictor.rough_accuracy(QUIET)
        return table

    def rough_accuracy(self, labels: Labels = None) -> tuple[float, float, float] | None:
        """The likely accuracy on the items without a label, and the ends of its range.

        It comes from the confidences; only an audit measures it. It is `None` without such items.
        """
        return self._predictor(labels).rough_accuracy(QUIET)

    def add(self, data: Any, **options: Unpack[ReadOptions]) -> list[Any]:
        """Takes in the items of `data` that are new, and gives their index. Labels stay valid.

        Rows without an index of their own are numbered on from the last.
        """
        with opened(data, options) as source:
            native = self._native.add(source, Show(self._verbose))
        names = native.names()
        added = list(keys_of(names, native.count())[len(self) :])
        if source.names and names and not (source.files and isinstance(source.index, range)):
            own, taken = dict(zip(source.names, source.index, strict=True)), set(self.index)
            added = [
                key if (key := own.get(name, name)) not in taken else name
                for name in names[len(self) :]
            ]
        elif source.index is not None and list(self.index) == list(range(len(self))):
            added = list(range(len(self), native.count()))
        self._native = native
        self.index = [*self.index, *added] if added else self.index
        self._learn_label_types(data, options.get("label_column", "label"))
        return added

    def export(
        self,
        path: FilePath,
        labels: Labels = None,
        *,
        min_confidence: float = 0.0,
        link: bool = False,
        sources: Sequence[FilePath] = (),
    ) -> int:
        """Writes the labelled data set as `fewlabel export` does, and gives the number of items.

        Args:
            path: A .csv, .tsv, .xlsx, .parquet or .jsonl file, or a folder for the class folders.
            labels: See the class.
            min_confidence: Items under it are left out.
            link: Puts symbolic links into the folders, not copies.
            sources: Where the inputs lie now, if they have moved.
        """
        check_range("min_confidence", min_confidence, 1)
        places = [Path(source) for source in sources]
        # A `Path` would drop the last slash, which marks a folder.
        return self._predictor(labels).export(
            os.path.expanduser(path), min_confidence, link, places, Show(self._verbose)
        )

    def save(self, folder: FilePath) -> None:
        """Copies the project and its own labels to `folder`, and keeps it there from now on.

        It replaces no other project. A page that is open is stopped.
        """
        place = Path(folder).expanduser().absolute()
        if place.resolve() != self.folder.resolve():
            self._native.copy_to(place, QUIET)
            self._native, self.folder = _native.Project.open(place, QUIET), place
            self._temporary = self._server = None

    def label(self, labels: Labels = None, *, port: int | None = None, open: bool = True) -> str:
        """Serves the labelling page in the background, and gives its address.

        Its answers are in `labels` at once. So that none is lost with the kernel, a project that
        is not saved yet first goes into a new folder `project-N.fewlabel`.

        Args:
            labels: They are recorded first.
            port: On 127.0.0.1. By default it is the last one, or a free one.
            open: Whether to open a browser.
        """
        if self._temporary:
            places = (Path(f"project-{number}.fewlabel") for number in itertools.count(1))
            self.save(next(place for place in places if not place.exists()))
        if labels is not None:
            self.record(labels)
        self._server = self._server or self._native.serve(port)
        if self._verbose:
            print(f"Every answer is saved in {self.folder / 'labels.csv'}.", file=sys.stderr)
        if open:
            webbrowser.open(self._server.address())
        return self._server.address()

    def stop(self) -> None:
        """Stops the page. It also stops when the project is deleted."""
        self._server = None

    def _keys(self, rows: list[int]) -> list[Any]:
        if is_from("pandas", "Index", self.index):
            return list(self.index[rows])
        return [self.index[row] for row in rows]

    def _learn_label_types(self, data: Any, column: str) -> None:
        is_frame = is_from("pandas", "DataFrame", data) or is_from("polars", "DataFrame", data)
        if is_frame and column in data.columns:
            given = dict.fromkeys(label for label in data[column] if not is_gap(label))
            # In a file, truths are written in small letters.
            self._spelling.known |= {
                str(label).lower(): label for label in given if isinstance(label, bool)
            }
            for label in given:
                self._spelling.spell([label])

    def _pairs(self, labels: Labels) -> list[tuple[int, str]]:
        """(row, text) for each label that is known."""
        if labels is None or is_path(labels):
            return self._native.read_labels(labels and Path(labels).expanduser(), QUIET)
        is_series = is_from("pandas", "Series", labels)
        if isinstance(labels, Mapping) or (is_series and not labels.index.equals(self.index)):
            given = [(key, label) for key, label in labels.items() if not is_gap(label)]
            rows = self._rows([key for key, _ in given])
            pairs = [(row, label) for row, (_, label) in zip(rows, given, strict=True)]
        elif np.ndim(labels) == 1 and len(labels) == len(self):
            pairs = [pair for pair in enumerate(labels) if not is_gap(pair[1])]
        else:
            raise ValueError(
                f"labels are a mapping, a Series, a path, or one value for each of {len(self)} items"
            )
        texts = self._spelling.spell(label for _, label in pairs)
        return [(row, text) for (row, _), text in zip(pairs, texts, strict=True) if text]

    def _rows(self, keys: list[Any]) -> list[int]:
        rows = {key: row for row, key in enumerate(self.index)}
        counts = Counter(self.index) if len(rows) < len(self) else Counter[Any]()
        for key in keys:
            if key not in rows:
                raise KeyError(
                    f"the project has no item {key!r}; its items are like {self._keys([0])[0]!r}"
                )
            if counts[key] > 1:
                raise ValueError(
                    f"the index has {key!r} {counts[key]} times; reset it before `fit`"
                )
        return [rows[key] for key in keys]

    def _predictor(
        self, labels: Labels, class_shares: Any = None, min_confidence: float = 0.0
    ) -> _native.Predictor:
        check_range("min_confidence", min_confidence, 1)
        pairs, shares = self._pairs(labels), None
        if isinstance(class_shares, str) and class_shares == "equal":
            shares = [(text, 1.0) for text in {text for _, text in pairs}]
        elif class_shares is not None:
            sizes = dict(class_shares)
            shares = list(zip(self._spelling.spell(sizes), sizes.values(), strict=True))
        return self._native.predictor(pairs, shares, min_confidence, QUIET)

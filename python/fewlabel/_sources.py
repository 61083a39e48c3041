"""Whatever holds items, as files for the engine's one reader."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypedDict

import numpy as np

from . import _native
from ._frames import is_from, is_gap, listed_column, pandas_column
from ._progress import QUIET

IMAGE_ENDINGS = (
    ".bmp",
    ".gif",
    ".jfif",
    ".jpeg",
    ".jpg",
    ".pbm",
    ".pgm",
    ".png",
    ".ppm",
    ".tif",
    ".tiff",
    ".webp",
)


class ReadOptions(TypedDict, total=False):
    """The flags of `fewlabel fit` that say how to read items. A list repeats a flag."""

    features: str
    encoder: str | os.PathLike[str]
    embeddings: Any
    labels_from_folders: bool
    text_column: str | Sequence[str]
    label_column: str
    id_column: str
    ignore_column: str | Sequence[str]
    keep_column: str | Sequence[str]
    column: Mapping[str, str]
    sheet: str
    array: str
    decimal: str
    transpose: bool
    encoding: str


@dataclass
class Source:
    paths: list[Path]
    files: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    # For data in memory: what the user calls each row, and what the engine does, if that is known.
    index: Any = None
    names: list[str] | None = None
    library: str | None = None

    def keys(self, names: list[str] | None, count: int) -> Any:
        """What the user calls the `count` items that the engine has read and given `names`."""
        if self.index is None:
            return keys_of(names, count)
        if not self.files or names == self.files:
            return self.index
        # An image that cannot be read is left out, and each page of a TIFF is an item.
        known = dict(zip(self.files, self.index, strict=True))
        return [known.get(name, name) for name in names or []]


def keys_of(names: list[str] | None, count: int) -> Sequence[Any]:
    """Names that are all plain whole numbers come back as numbers."""
    if names is None:
        return range(count)
    return [int(name) for name in names] if all(map(is_whole, names)) else names


def is_whole(text: str) -> bool:
    return text.removeprefix("-").isdecimal() and len(text) < 19 and str(int(text)) == text


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def as_flags(options: Mapping[str, Any]) -> list[str]:
    flags = []
    for name, value in options.items():
        if name not in ReadOptions.__annotations__:
            raise TypeError(f"there is no option {name!r}")
        flag = "--" + name.replace("_", "-")
        if name == "labels_from_folders":
            flags += [flag] * bool(value)
        elif isinstance(value, Mapping):
            flags += [f"{flag}={column}={kind}" for column, kind in value.items()]
        elif value is not None:
            several = value if isinstance(value, list | tuple | set) else [value]
            flags += [f"{flag}={one}" for one in several]
    return flags


@contextmanager
def opened(data: Any, options: Mapping[str, Any]) -> Iterator[Source]:
    """`data` as files, which last as long as the block."""
    with TemporaryDirectory(prefix="fewlabel-") as folder:
        options = dict(options)
        vectors = options.get("embeddings")
        if vectors is not None and not is_path(vectors):
            options["embeddings"] = Path(folder, "embeddings.npy")
            np.save(options["embeddings"], np.asarray(vectors, np.float32))
        flags = as_flags(options)
        source = as_source(data, Path(folder), options)
        source.flags += flags
        yield source


def as_source(data: Any, folder: Path, options: Mapping[str, Any]) -> Source:
    if is_path(data):
        return Source([Path(data).expanduser()])
    if is_from("polars", "LazyFrame", data):
        data = data.collect()
    if is_from("polars", "DataFrame", data):
        data.write_parquet(folder / "data.parquet", statistics=False, compression="lz4")
        return Source([folder / "data.parquet"], index=range(len(data)), library="polars")
    if is_from("pandas", "DataFrame", data):
        columns = [pandas_column(str(name), values) for name, values in data.items()]
        return table_source(columns, data.index, folder, "id_column" not in options)
    if hasattr(data, "toarray"):
        data = data.toarray()
    if isinstance(data, Mapping | set) or not hasattr(data, "__len__"):
        raise TypeError(f"items are a path, an array, a data frame or a list, not {type(data)}")
    if len(data) == 0:
        raise ValueError("there are no items")
    index = data.index if is_from("pandas", "Series", data) else range(len(data))
    library = "polars" if is_from("polars", "Series", data) else None
    first = next((value for value in data if not is_gap(value)), None)
    if first is None or is_path(first):
        source = text_or_file_source(list(data), index, folder, options)
    else:
        source = array_source(np.asarray(data), folder)
        source.index = index
    source.library = library
    return source


def array_source(array: np.ndarray, folder: Path) -> Source:
    if array.dtype == object:
        array = np.array(array.tolist())
    if array.dtype.kind not in "biuf":
        raise TypeError(
            f"an array must hold numbers, not {array.dtype}; a data frame may hold more"
        )
    np.save(folder / "data.npy", np.ascontiguousarray(array))
    return Source([folder / "data.npy"])


def text_or_file_source(
    values: list[Any], index: Any, folder: Path, options: Mapping[str, Any]
) -> Source:
    def is_image(value: object) -> bool:
        return is_path(value) and str(value).lower().endswith(IMAGE_ENDINGS)

    if all(map(is_image, values)) and options.get("features") != "text":
        paths = [os.path.abspath(os.path.expanduser(value)) for value in values]
        if missing := next((path for path in paths if not os.path.isfile(path)), None):
            raise FileNotFoundError(f"there is no file {missing}")
        if len(set(paths)) < len(paths):
            raise ValueError("an image is listed twice")
        root = os.path.commonpath([os.path.dirname(path) for path in paths])
        files = [Path(path).relative_to(root).as_posix() for path in paths]
        return Source([Path(root)], files, index=index, names=files)
    if all(isinstance(value, os.PathLike) for value in values):
        return Source([Path(value) for value in values])
    texts = listed_column("text", [None if is_gap(value) else str(value) for value in values])
    source = table_source([texts], index, folder, True)
    source.flags.append("--text-column=text")
    return source


def table_source(columns: list[Any], index: Any, folder: Path, may_name: bool) -> Source:
    """An index that says more than the row numbers names the items, so a saved project keeps it."""
    source = Source([folder / "data.parquet"], index=index)
    if may_name and list(index) != list(range(len(index))):
        names = [str(key).strip() for key in index]
        if len(set(names)) == len(names) and all(names):
            taken = {column[0].lower() for column in columns}
            title = next(
                name
                for count in range(len(taken) + 1)
                if (name := "item" + "_" * count) not in taken
            )
            columns = [(title, "text", names), *columns]
            source.names, source.flags = names, [f"--id-column={title}"]
    _native.write_frame(source.paths[0], len(index), columns, QUIET)
    return source

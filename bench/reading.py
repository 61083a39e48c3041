"""Every input format, read into a matrix with a row for each item. polars does the same."""

import gzip
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import Row, as_vectors, letters, measure, timed
from PIL import Image

# Larger tables would take gigabytes as text.
MOST_NUMBERS = 2e7


def with_polars(path: Path) -> np.ndarray:
    if path.suffix != ".parquet":
        table = pl.read_csv(path, separator="," if path.suffix == ".csv" else "\t")
    else:
        table = pl.read_parquet(path)
    return table.to_series().to_numpy() if table.width == 1 else table.to_numpy(order="c")


def vector_files(vectors: np.ndarray, folder: Path) -> Iterator[tuple[str, Path]]:
    path, table = folder / "items", pl.DataFrame(vectors)
    np.save(path, vectors)
    yield "npy", path.with_suffix(".npy")
    pl.DataFrame({"embedding": vectors}).write_parquet(path.with_suffix(".parquet"))
    yield "parquet with a list", path.with_suffix(".parquet")
    if vectors.size <= MOST_NUMBERS:
        table.write_parquet(path.with_suffix(".parquet"))
        yield "parquet", path.with_suffix(".parquet")
        for name, separator in (("CSV", ","), ("TSV", "\t")):
            table.write_csv(path.with_suffix(f".{name.lower()}"), separator=separator)
            yield name, path.with_suffix(f".{name.lower()}")


def image_files(images: np.ndarray, folder: Path) -> Iterator[tuple[str, Path]]:
    np.save(folder / "items", images)
    yield "npy", folder / "items.npy"
    np.savez(folder / "items", images)
    yield "npz", folder / "items.npz"
    header = np.array([0x803, *images.shape], ">u4").tobytes()
    (folder / "idx3-ubyte.gz").write_bytes(gzip.compress(header + images.tobytes(), 1))
    yield "gzipped IDX", folder / "idx3-ubyte.gz"
    (folder / "scans").mkdir(exist_ok=True)
    for row, image in enumerate(images):
        Image.fromarray(255 - image).save(folder / "scans" / f"{row}.png", compress_level=1)
    yield "PNG files", folder / "scans"


def reading(scratch: Path) -> Iterator[Row]:
    everything = letters()[0]
    for images in (everything[:2000], everything):
        for width in (16, 128, 2048):
            for name, path in vector_files(as_vectors(images, width), scratch):
                own = measure("read", path)["seconds"]
                row = Row(f"{name}, {len(images):,} x {width:,}", "s", own)
                if path.suffix != ".npy":
                    times = [timed(partial(with_polars, path))[1] for _ in range(5)]
                    row.peer, row.theirs = "polars", statistics.median(times)
                yield row
        for name, path in image_files(images, scratch):
            yield Row(f"{name}, {len(images):,} images", "s", measure("read", path)["seconds"])

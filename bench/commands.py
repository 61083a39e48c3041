"""The commands, the library and the page, which have no peer."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from harness import FEWLABEL, ROOT, Row, as_vectors, letters, measure, run, write_labels
from page import answer_waits, served


def command(work: str, *arguments: object) -> Row:
    finished = run(FEWLABEL, *arguments)
    return Row(work, "s", finished.seconds, our_megabytes=finished.megabytes)


def accuracy(predictions: Path, truth: np.ndarray) -> float:
    table = pl.read_csv(predictions)
    return float((table["label"].to_numpy() == truth)[~table["given"].to_numpy()].mean())


def walk(title: str, items: np.ndarray, truth: np.ndarray, folder: Path) -> Iterator[Row]:
    folder = folder / title
    folder.mkdir()
    path, out, answers = folder / "items.npy", folder / "out.csv", folder / f"{title}.csv"
    np.save(path, items)
    given = "--labels", write_labels(folder / "labels.csv", truth, 291)
    yield command(f"fit, {title}", "fit", path, "-o", folder)
    yield command(
        f"suggest, {title}", "suggest", folder, "-n", 20, *given, "-o", folder / "next.csv"
    )
    (folder / "next.csv").unlink()
    for name, extra in (("predict", ()), ("predict --input", ("--input", path))):
        yield command(f"{name}, {title}", "predict", folder, *given, *extra, "-o", out)
    library = measure("library", folder, given[1])
    yield from (
        Row(f"library's {call}, {title}", "s", library[call])
        for call in ("open", "suggest", "predict")
    )
    start = time.perf_counter()
    with served(folder, answers) as tab:
        yield Row(f"page's start, {title}", "s", time.perf_counter() - start)
        yield Row(f"page's next item, {title}", "s", answer_waits(tab, truth, 30, pause=0.1))


def answered(images: np.ndarray, truth: np.ndarray, folder: Path) -> Row:
    """The page with 100 true answers, as means over 3 model seeds."""
    np.save(folder / "items.npy", images)
    outcomes = []
    for seed in range(3):
        answers, out = folder / f"answers-{seed}.csv", folder / "out.csv"
        run(FEWLABEL, "fit", folder / "items.npy", "-o", folder / "seeded", "--seed", seed)
        with served(folder / "seeded", answers) as tab:
            wait = answer_waits(tab, truth, 100, pause=0.3)
        run(FEWLABEL, "predict", folder / "seeded", "--labels", answers, "-o", out)
        outcomes.append((wait, accuracy(out, truth)))
    wait, right = np.mean(outcomes, 0)
    return Row("page's next item, over 100 answers on the letters", "s", wait, our_accuracy=right)


def commands(scratch: Path) -> Iterator[Row]:
    starts = [run(FEWLABEL, "--version").seconds for _ in range(21)]
    yield Row("start-up", "s", statistics.median(starts))
    yield command("show", "show", ROOT / "results" / "emnist-letters")
    yield command("reproduce digits", "reproduce", "digits", "--out", scratch / "digits")
    images, truth = letters()
    yield answered(images, truth, scratch)
    for count in (2000, len(images)):
        yield from walk(f"{count:,} images", images[:count], truth[:count], scratch)
        for width in (16, 128, 2048):
            vectors = as_vectors(images[:count], width)
            yield from walk(f"{count:,} x {width:,}", vectors, truth[:count], scratch)


def jittered(images: np.ndarray, copy: int) -> np.ndarray:
    """Shifted, sheared and faded, so that no two copies have the same features."""
    chance, out = np.random.default_rng(copy), np.empty_like(images)
    for rows in np.array_split(chance.permutation(len(images)), 200):
        down = np.linspace(0, 1, 28) ** chance.uniform(0.7, 1.4) * chance.uniform(-4, 4)
        across = np.linspace(-1, 1, 28) ** 2 * chance.uniform(-2, 2)
        y, x = np.mgrid[:28, :28]
        y, x = y + down.round().astype(int), x + across.round().astype(int)[:, None]
        out[rows] = images[rows][:, y.clip(0, 27), x.clip(0, 27)] * chance.uniform(0.7, 1)
    return out


def scale(scratch: Path) -> Iterator[Row]:
    images, truth = letters()
    given = "--labels", write_labels(scratch / "labels.csv", truth, 291)
    for copies in (1, 10):
        title, path = f"{copies * len(images):,} images", scratch / f"{copies}.npy"
        project, out = scratch / f"project-{copies}", ("-o", scratch / "out.csv")
        np.save(path, np.concatenate([images] + [jittered(images, c) for c in range(1, copies)]))
        yield command(f"fit, {title}", "fit", path, "-o", project)
        predict = command(f"predict, {title}", "predict", project, *given, *out)
        predict.our_accuracy = accuracy(out[1], np.tile(truth, copies))
        yield predict
        small = scratch / "project-1"
        yield command(f"predict --input, {title}", "predict", small, *given, "--input", path, *out)

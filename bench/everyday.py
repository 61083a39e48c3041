"""Users' own kinds of data, from the first `fit` to the export, through each interface."""

import shutil
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import fewlabel
import pandas as pd
from commands import command
from harness import DATA, Row, photographs, timed
from page import served


def lifetime(title: str, source: Path, more: Path, out: str, scratch: Path) -> Iterator[Row]:
    project, other = scratch / f"{title}.project", scratch / f"{title}.python"
    yield command(f"fit, {title}", "fit", source, "-o", project)
    opened, seconds = timed(partial(fewlabel.fit, source, other, verbose=False))
    yield Row(f"Python's fit, {title}", "s", seconds)
    yield command(f"suggest, {title}", "suggest", project, "-n", 40)
    asked = pd.read_csv(project / "labels.csv", dtype=str)
    # Any labels take the same time.
    asked.assign(label=asked.index % 5).to_csv(project / "labels.csv", index=False)
    shutil.copy(project / "labels.csv", other)
    yield command(f"export, {title}", "export", project, "-o", f"{project}-{out}")
    yield Row(f"Python's export, {title}", "s", timed(partial(opened.export, f"{other}-{out}"))[1])
    start = time.perf_counter()
    with served(project, project / "labels.csv") as tab:
        tab.ask("review")
        yield Row(f"page's first screen, {title}", "s", time.perf_counter() - start)
    yield command(f"add a tenth, {title}", "add", project, more)


def everyday(scratch: Path) -> Iterator[Row]:
    photos = photographs("cifar25", scratch)
    news, adults = (pd.read_csv(DATA / file) for file in ("text/ag-news.csv", "tables/adult.csv"))
    for count in (100, 1000):
        title, folders = f"{count:,} photographs", [scratch / f"{count}{end}" for end in "ab"]
        for folder, paths in zip(folders, (photos[:count], photos[-count // 10 :]), strict=True):
            folder.mkdir()
            for number, path in enumerate(paths):
                shutil.copy(path, folder / f"{folder.name}-{number}{path.suffix}")
        yield from lifetime(title, folders[0], folders[1], "sorted/", scratch)
    for kind, table, ending, counts in (
        ("texts", news, "csv", (300, 6000)),
        ("rows of a workbook", adults, "xlsx", (500, 14_000)),
    ):
        for count in counts:
            paths = [scratch / f"{count}{end}.{ending}" for end in "ab"]
            for path, rows in zip(paths, (table[:count], table[-count // 10 :]), strict=True):
                getattr(rows.drop(columns="label"), "to_csv" if ending == "csv" else "to_excel")(
                    path, index=False
                )
            yield from lifetime(f"{count:,} {kind}", paths[0], paths[1], f"out.{ending}", scratch)
    photographs("flowers", scratch)
    for title, source in (("flowers", scratch / "flowers" / "flowers"), ("banking77", "banking77")):
        out = scratch / f"{title}.study"
        yield command(f"evaluate with encoding, {title}", "evaluate", source, "-o", out)

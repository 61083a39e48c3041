"""Labelled data sets as fitted projects. They are kept in bench/.projects, since encoding is slow."""

import gzip
import shutil
import zipfile
from pathlib import Path
from typing import Any

import fewlabel
import numpy as np
import pandas as pd
from harness import DATA, ROOT, letters
from sklearn import datasets

KEPT = ROOT / "bench" / ".projects"
PHOTOS = ("flowers", "cifar25", "solar-cells")
# With the column of their classes.
TABLES = {
    "banking77": (["banking77/train.csv", "banking77/test.csv"], "category"),
    "hwu64": (["text/hwu64.csv"], "label"),
    "ag-news": (["text/ag-news.csv"], "label"),
    "german-news": (["text/german-news.csv"], "label"),
    "adults": (["tables/adult.csv"], "label"),
    "penguins": (["tables/penguins.csv"], "species"),
}


def idx_set(name: str) -> tuple[np.ndarray, np.ndarray]:
    def read(kind: str, header: int) -> np.ndarray:
        paths = sorted((DATA / name).glob(f"*-{kind}-idx*.gz"), reverse=True)
        return np.frombuffer(
            b"".join(gzip.decompress(p.read_bytes())[header:] for p in paths), "u1"
        )

    return read("images", 16).reshape(-1, 28, 28), read("labels", 8)


def items_and_classes(name: str) -> tuple[Any, Any]:
    if name in PHOTOS:
        if not (KEPT / name).exists():
            zipfile.ZipFile(DATA / "photos" / f"{name}.zip").extractall(KEPT / name)
        paths = sorted(path for path in (KEPT / name).rglob("*") if path.suffix in (".jpg", ".png"))
        return paths, [path.parent.name for path in paths]
    if name in TABLES:
        files, column = TABLES[name]
        table = pd.concat([pd.read_csv(DATA / file) for file in files], ignore_index=True)
        return (table["text"] if "text" in table else table.drop(columns=column)), table[column]
    if name in ("wine", "breast_cancer"):
        return getattr(datasets, f"load_{name}")(return_X_y=True)
    return letters() if name == "letters" else idx_set(name)


def fitted(name: str, seed: int) -> tuple[fewlabel.Project, np.ndarray]:
    """With each item's class as a number. The classes reach no fit."""
    items, classes = items_and_classes(name)
    folder, first = (KEPT / f"{name}-{number}.fewlabel" for number in (seed, 0))
    if not folder.exists():
        draft = KEPT / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        # A second fit into a project encodes nothing again.
        if first.exists():
            shutil.copytree(first, draft)
        fewlabel.fit(items, draft, seed=seed, verbose=False)
        Path(draft).rename(folder)
    project = fewlabel.load(folder, verbose=False)
    project.index = range(len(project))
    return project, np.unique(classes, return_inverse=True)[1]

"""What 8 bits cost: the committed experiments' chosen labels, again on PyTorch's 32-bit vectors."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from harness import FEWLABEL, ROOT, Row, messages, photographs, run
from pretrained import (
    ENGLISH_MODEL,
    MULTILINGUAL_MODEL,
    PHOTO_MODEL,
    embed_photos,
    embed_texts,
    in_pytorch,
)

DRAWS = 5
CASES = {
    "flowers": ("photos/flowers.zip", [20, 100]),
    "cifar25": ("photos/cifar25.zip", [125]),
    "banking77": ("banking77", [385]),
    "german-news": ("text/german-news.csv", [100]),
}


def full_vectors(name: str, scratch: Path) -> pl.DataFrame:
    if CASES[name][0].startswith("photos"):
        paths = photographs(name, scratch)
        vectors = embed_photos(in_pytorch(PHOTO_MODEL), paths)
        items = [f"{path.parent.name}/{path.name}" for path in paths]
        return pl.DataFrame({"item": items, "embedding": vectors})
    if name == "banking77":
        model, texts = ENGLISH_MODEL, messages(f"{name}/train.csv") + messages(f"{name}/test.csv")
    else:
        model, texts = MULTILINGUAL_MODEL, messages(CASES[name][0])
    return pl.DataFrame({"embedding": embed_texts(in_pytorch(model), model, texts)})


def accuracies(results: Path, budgets: list[int]) -> list[float]:
    runs = pl.read_parquet(results / "runs.parquet").filter(variant="fit", selection="chosen")
    runs = runs.filter(pl.col("draw_seed") < DRAWS)
    return [100 * runs.filter(n_labels=count)["accuracy"].to_numpy().mean() for count in budgets]


def bits(scratch: Path) -> Iterator[Row]:
    quick, full = [], []
    for name, (dataset, budgets) in CASES.items():
        vectors, file, out = (scratch / f"{name}.{end}" for end in ("parquet", "toml", "out"))
        full_vectors(name, scratch).write_parquet(vectors)
        file.write_text(
            f"dataset = '{dataset}'\noptions = ['--embeddings={vectors}']\nbudgets = [20]\n"
            f"rounds = 4\n[[spread]]\nname = 'fit'\nseeds = 3\ndraws = {DRAWS}\n"
            f"chosen_budgets = {budgets}"
        )
        run(FEWLABEL, "reproduce", file, "--out", out)
        quick += accuracies(ROOT / "results" / name, budgets)
        full += accuracies(out, budgets)
    print(np.round([quick, full], 2))
    yield Row("mean accuracy in 8 bits", "%", float(np.mean(quick)))
    yield Row("mean accuracy in 32 bits", "%", float(np.mean(full)))

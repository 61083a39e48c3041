"""Photographs and texts by the hundred thousand.

The encoders have the real ones' width but one layer of random weights, so that what is timed is
the work around them.
"""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
import torch
from commands import command
from harness import Row, messages, photographs, write_labels
from PIL import Image
from pretrained import ENGLISH_MODEL
from transformers import AutoTokenizer, BertConfig, BertModel, Dinov2Config, Dinov2Model

PHOTOS, TEXTS = 200_000, 1_000_000


def write_jittered(folder: Path, copies: int, number: int, path: Path) -> None:
    """Crops of a photograph, every tenth of them in the folder `tenth`."""
    image, chance = Image.open(path).convert("RGB"), np.random.default_rng(number)
    for copy in range(copies):
        place, (left, top) = number * copies + copy, divmod(copy, 8)
        right, bottom = np.array(image.size) - chance.integers(0, 8, 2)
        if place < PHOTOS:
            part = "rest" if place % 10 else "tenth"
            image.crop((left, top, right, bottom)).save(folder / part / f"{place}.jpg")


def thin_models(folder: Path) -> None:
    torch.manual_seed(0)
    size: dict = {"hidden_size": 384, "num_hidden_layers": 1, "num_attention_heads": 12}
    Dinov2Model(Dinov2Config(**size, mlp_ratio=1)).save_pretrained(folder / "photo-model")
    BertModel(BertConfig(**size, intermediate_size=384)).save_pretrained(folder / "text-model")
    AutoTokenizer.from_pretrained(ENGLISH_MODEL).save_pretrained(folder / "text-model")


def growth(scratch: Path) -> Iterator[Row]:
    thin_models(scratch)
    flowers, photos = photographs("flowers", scratch), scratch / "photos"
    for part in ("tenth", "rest"):
        (photos / part).mkdir(parents=True)
    write = partial(write_jittered, photos, PHOTOS // len(flowers) + 1)
    with ProcessPoolExecutor(mp_context=get_context("fork")) as pool:
        list(pool.map(write, range(len(flowers)), flowers, chunksize=50))
    for count, source in ((PHOTOS // 10, photos / "tenth"), (PHOTOS, photos)):
        title, project = f"{count:,} photographs", scratch / f"photos-{count}"
        encoder = "--encoder", scratch / "photo-model"
        yield command(f"fit, {title}", "fit", source, "-o", project, *encoder)
        yield command(f"suggest, {title}", "suggest", project, "-n", 40)

    texts = messages("banking77/train.csv")
    varied = [f"{texts[row % len(texts)]} Order {row // len(texts)}" for row in range(TEXTS)]
    for count in (TEXTS // 10, TEXTS):
        title, project = f"{count:,} texts", scratch / f"texts-{count}"
        source, encoder = project.with_suffix(".csv"), ("--encoder", scratch / "text-model")
        pl.DataFrame({"text": varied[:count]}).write_csv(source)
        yield command(f"fit, {title}", "fit", source, "-o", project, *encoder)
        write_labels(project / "labels.csv", np.arange(count) % len(texts) // 1000, 300)
        yield command(f"export, {title}", "export", project, "-o", project / "out.csv")

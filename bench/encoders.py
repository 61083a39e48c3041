"""`fewlabel embed` beside PyTorch and ONNX Runtime, from files to vectors.

Our time is the whole command's. The peers' includes loading the model, but not starting Python
and importing them.
"""

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import torch
from harness import FEWLABEL, Row, messages, photographs, run, timed
from huggingface_hub import hf_hub_download
from onnxruntime.quantization import QuantType, quantize_dynamic
from PIL import Image
from pretrained import (
    ENGLISH_MODEL,
    PHOTO_MODEL,
    SIDE,
    Forward,
    embed_photos,
    embed_texts,
    in_onnx_runtime,
    in_pytorch,
)
from transformers import AutoModel

# Without the processor's help bf16 is many times slower, so it gets only this part of the items.
BF16_STEP = 1 if torch.cpu._is_avx512_bf16_supported() else 25


def photo_model_in_8_bits(scratch: Path) -> Path:
    model, example = AutoModel.from_pretrained(PHOTO_MODEL).eval(), torch.zeros(8, 3, SIDE, SIDE)
    # The positions are resized once, as we do it.
    tokens = torch.zeros(1, 1 + (SIDE // 14) ** 2, model.config.hidden_size)
    positions = model.embeddings.interpolate_pos_encoding(tokens, SIDE, SIDE).detach()
    model.embeddings.interpolate_pos_encoding = lambda *_: positions
    full, quick, names = scratch / "full.onnx", scratch / "quick.onnx", ["pixel_values"]
    axes = {"pixel_values": {0: "batch"}}
    torch.onnx.export(model, (example,), full, input_names=names, dynamic_axes=axes, dynamo=False)
    quantize_dynamic(full, quick, ["MatMul"], per_channel=True, weight_type=QuantType.QInt8)
    return quick


Peers = dict[str, Callable[[], Forward]]


def peers(model: str, onnx: str | Path) -> Peers:
    return {
        "PyTorch, 32 bits": lambda: in_pytorch(model),
        "PyTorch, bf16": lambda: in_pytorch(model, torch.bfloat16),
        "ONNX Runtime, 8 bits": lambda: in_onnx_runtime(onnx),
    }


def race(
    work: str, unit: str, source: Path, items: list, embed: Callable, others: Peers
) -> Iterator[Row]:
    own = run(FEWLABEL, "embed", source, "-o", source.with_suffix(".parquet"))
    for peer, load in others.items():
        some = items[:: BF16_STEP if "bf16" in peer else 1]
        embed(load(), some[:2])
        forward, loading = timed(load)
        encoding = timed(partial(embed, forward, some))[1] * len(items) / len(some)
        rate = len(items) / (loading + encoding)
        yield Row(work, unit, len(items) / own.seconds, peer, rate, our_megabytes=own.megabytes)


def enlarged(path: Path, target: Path) -> None:
    """12 megapixels with a camera's grain, which makes about 4 MB."""
    smooth = np.asarray(Image.open(path).convert("RGB").resize((4000, 3000)), "i2")
    grain = np.random.default_rng(0).integers(-9, 10, (3000, 4000, 1), "i2")
    Image.fromarray((smooth + grain).clip(0, 255).astype("u1")).save(target, quality=90)


def encoders(scratch: Path) -> Iterator[Row]:
    flowers = photographs("flowers", scratch)
    others = peers(PHOTO_MODEL, photo_model_in_8_bits(scratch))
    for work, paths, write in (
        ("small photographs", flowers[::9], shutil.copy),
        ("12-megapixel JPEGs", flowers[::40], enlarged),
    ):
        (scratch / work).mkdir()
        copies = [scratch / work / path.name for path in paths]
        for path, copy in zip(paths, copies, strict=True):
            write(path, copy)
        yield from race(work, "images/s", scratch / work, copies, embed_photos, others)

    def embed(forward: Forward, texts: list[str]) -> np.ndarray:
        return embed_texts(forward, ENGLISH_MODEL, texts)

    onnx = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
    others, news = peers(ENGLISH_MODEL, onnx), messages("text/ag-news.csv")
    for work, texts in (
        ("short texts", messages("banking77/train.csv")[::2]),
        ("long texts", [" ".join(news[start : start + 8]) for start in range(0, 3200, 8)]),
    ):
        pl.DataFrame({"text": texts}).write_csv(scratch / f"{work}.csv")
        yield from race(work, "texts/s", scratch / f"{work}.csv", texts, embed, others)

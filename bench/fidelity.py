"""Our encoders' vectors beside those of transformers, on the same pixels and texts.

As a script, it writes the reference vectors of the encoders' tests.
"""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import BUILT, ROOT, Row, messages, photographs
from pretrained import (
    ENGLISH_MODEL,
    MULTILINGUAL_MODEL,
    PHOTO_MODEL,
    SIDE,
    embed_squares,
    embed_texts,
    in_pytorch,
    square,
)
from safetensors.numpy import save_file

FIXTURES = ROOT / "crates" / "encoders" / "tests" / "fixtures"
VECTORS = BUILT / "examples" / "vectors"


def ours(model: str, bits: int, items: np.ndarray | list[str], scratch: Path) -> np.ndarray:
    path = scratch / "items"
    if isinstance(items, list):
        path.write_text(json.dumps(items))
    else:
        np.pad(items, [(0, 0)] * 3 + [(0, 1)]).tofile(path)
    kind = "texts" if isinstance(items, list) else "photos"
    output = subprocess.check_output([str(VECTORS), kind, model, str(bits), str(path)])
    return np.frombuffer(output, "f4").reshape(len(items), -1)


def cosines(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return (one * other).sum(1) / np.linalg.norm(one, axis=1) / np.linalg.norm(other, axis=1)


def fidelity(scratch: Path) -> Iterator[Row]:
    squares = np.stack([square(path) for path in photographs("flowers", scratch)[::40]])
    banking, german = messages("banking77/test.csv")[::10], messages("text/german-news.csv")[::20]
    cases: list[tuple[str, str, np.ndarray | list[str]]] = [
        ("flowers", PHOTO_MODEL, squares),
        ("Banking77", ENGLISH_MODEL, banking),
        ("German news", MULTILINGUAL_MODEL, german),
    ]
    for title, model, items in cases:
        if isinstance(items, list):
            theirs = embed_texts(in_pytorch(model), model, items)
        else:
            theirs = embed_squares(in_pytorch(model), items)
        full, quick = (cosines(ours(model, bits, items, scratch), theirs) for bits in (32, 8))
        yield Row(f"least cosine to transformers in 32 bits, {title}", "cosine", full.min())
        yield Row(f"mean cosine to transformers in 8 bits, {title}", "cosine", quick.mean())


def pattern(side: int) -> np.ndarray:
    y, x, channel = np.mgrid[:side, :side, :3]
    return ((x * (channel + 1) + y * y // 40 + 60 * ((x // 30 + y // 20) % 2)) % 256)[None]


def write_fixture(tiny: Path) -> None:
    subprocess.run([str(VECTORS), "tiny", str(tiny)], check=True)
    texts, bert = json.loads((FIXTURES / "texts.json").read_text()), tiny / "texts"
    vectors = {
        "tiny-dinov2": embed_squares(in_pytorch(tiny / "photos"), pattern(48)),
        PHOTO_MODEL: embed_squares(in_pytorch(PHOTO_MODEL), pattern(SIDE)),
    }
    for pooling in ("", "cls_token", "max_tokens"):
        key = f"tiny-bert-{pooling}".rstrip("-")
        vectors[key] = embed_texts(in_pytorch(bert), bert, texts, 64, pooling)
    for name, most in (
        (ENGLISH_MODEL, 256),
        (MULTILINGUAL_MODEL, 256),
        ("intfloat/e5-small-v2", 512),
    ):
        vectors[name] = embed_texts(in_pytorch(name), name, texts, most)
    save_file(vectors, FIXTURES / "vectors.safetensors")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_fixture(Path(folder))

"""The pretrained encoders as their peers run them, from files to vectors."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from harness import THREADS
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps
from transformers import AutoModel, AutoTokenizer

PHOTO_MODEL = "facebook/dinov2-small"
ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SIDE, MOST_TOKENS = 168, 256
MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], "f4")

# From a model's named inputs to its last states.
Forward = Callable[[dict[str, np.ndarray]], np.ndarray]


@cache
def on_disk(name: str | Path) -> str | Path:
    """So that no timed run waits for the hub."""
    files = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
    if isinstance(name, Path):
        return name
    paths = [hf_hub_download(name, file) for file in files[: 2 if name == PHOTO_MODEL else 4]]
    return Path(paths[0]).parent


def in_pytorch(name: str | Path, dtype: torch.dtype = torch.float32) -> Forward:
    model = AutoModel.from_pretrained(on_disk(name)).eval().to(dtype)

    @torch.inference_mode()
    def forward(inputs: dict[str, np.ndarray]) -> np.ndarray:
        tensors = {key: torch.from_numpy(value) for key, value in inputs.items()}
        typed = {k: v.to(dtype) if v.is_floating_point() else v for k, v in tensors.items()}
        return model(**typed).last_hidden_state.float().numpy()

    return forward


def in_onnx_runtime(path: str | Path) -> Forward:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(path, options)
    return lambda inputs: session.run(None, inputs)[0]


def square(path: Path) -> np.ndarray:
    """A large JPEG is decoded at a reduced scale, as we do it."""
    with Image.open(path) as file:
        file.draft("RGB", (2 * SIDE, 2 * SIDE))
        upright = ImageOps.exif_transpose(file).convert("RGB")
    return np.asarray(ImageOps.fit(upright, (SIDE, SIDE), Image.Resampling.BICUBIC))


def pixel_values(squares: np.ndarray) -> dict[str, np.ndarray]:
    scaled = (squares.astype("f4") / 255 - MEAN) / DEVIATION
    return {"pixel_values": np.ascontiguousarray(scaled.transpose(0, 3, 1, 2))}


def embed_squares(forward: Forward, squares: np.ndarray) -> np.ndarray:
    batches = np.array_split(squares, -(-len(squares) // 8))
    return np.concatenate([forward(pixel_values(batch))[:, 0] for batch in batches])


def embed_photos(forward: Forward, paths: list[Path]) -> np.ndarray:
    with ThreadPoolExecutor(THREADS) as pool:
        return embed_squares(forward, np.stack(list(pool.map(square, paths))))


def embed_texts(
    forward: Forward, name: str | Path, texts: list[str], most: int = MOST_TOKENS, pooling: str = ""
) -> np.ndarray:
    """Batches hold texts of like length, and about a thousand tokens."""
    tokenizer = AutoTokenizer.from_pretrained(on_disk(name))
    tokens = tokenizer(texts, truncation=True, max_length=most).input_ids
    order, vectors = sorted(range(len(texts)), key=lambda row: -len(tokens[row])), {}
    while order:
        size = max(1, 1024 // len(tokens[order[0]]))
        rows, order = order[:size], order[size:]
        ids = np.zeros((len(rows), len(tokens[rows[0]])), "i8")
        mask = ids.copy()
        for place, row in enumerate(rows):
            ids[place, : len(tokens[row])], mask[place, : len(tokens[row])] = tokens[row], 1
        states = forward({"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})
        for own, row in zip(states, rows, strict=True):
            own = own[: 1 if pooling == "cls_token" else len(tokens[row])]
            vectors[row] = own.max(0) if pooling == "max_tokens" else own.mean(0)
    return np.stack([vectors[row] for row in range(len(texts))])

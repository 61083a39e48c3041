"""The engine's labels are text. This gives them back as the objects that they were."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

from ._sources import is_whole


class Spelling:
    def __init__(self) -> None:
        self.known: dict[str, Any] = {}

    def spell(self, labels: Iterable[Any]) -> list[str]:
        """As a labels file has them: 3.0 is 3, since pandas makes floats of numbers with gaps."""
        texts: dict[Any, str] = {}
        spelt: dict[str, Any] = {}
        labels = [label.item() if isinstance(label, np.generic) else label for label in labels]
        for label in dict.fromkeys(labels):
            is_round = isinstance(label, float) and label.is_integer()
            text = unicodedata.normalize("NFC", str(int(label) if is_round else label).strip())
            if spelt.setdefault(text, label) != label:
                raise ValueError(f"the labels {spelt[text]!r} and {label!r} would be one class")
            texts[label] = text
        self.known |= spelt
        return [texts[label] for label in labels]

    def read(self, texts: list[str]) -> list[Any]:
        """A label from a file or the page is a number if the others are, or if all of those are."""
        kinds = {type(label) for label in self.known.values()}
        are_numbers = kinds <= {int, float} and all(map(is_whole, set(texts) - self.known.keys()))
        return [
            self.known[text] if text in self.known else int(text) if are_numbers else text
            for text in texts
        ]

    def column(self, classes: list[str], places: list[int]) -> np.ndarray:
        """A place of -1 becomes `None`."""
        labels = self.read(classes)
        kinds = {type(label) for label in labels}
        if min(places, default=0) >= 0 and kinds in ({int}, {float}, {bool}):
            return np.array(labels)[places]
        return np.fromiter([*labels, None], object)[places]

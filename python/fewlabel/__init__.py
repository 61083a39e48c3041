"""Turns unlabelled data and a handful of labels into a labelled data set.

>>> project = fewlabel.fit(messages)
>>> asked = project.suggest(20)
>>> project.predict({row: my_answer(row) for row in asked})
"""

from typing import TYPE_CHECKING, Any

from ._native import __version__
from ._project import Project, embed, fit, load

if TYPE_CHECKING:
    from ._classifier import FewLabelClassifier as FewLabelClassifier

__all__ = ["Project", "__version__", "embed", "fit", "load"]


def __getattr__(name: str) -> Any:
    """Only the classifier needs scikit-learn."""
    if name != "FewLabelClassifier":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ._classifier import FewLabelClassifier

    return FewLabelClassifier

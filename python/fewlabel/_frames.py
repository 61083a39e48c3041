"""Data frames on their way in and out. Neither pandas nor polars is needed without one."""

import datetime
import importlib.util
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

# A name, a kind and the values, as the engine takes them.
Column = tuple[str, str, Any]


def is_from(library: str, kind: str, value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def is_gap(value: object) -> bool:
    is_nan = isinstance(value, float | np.floating) and np.isnan(value)
    return value is None or bool(is_nan) or type(value).__name__ in ("NAType", "NaTType")


def pandas_column(name: str, series: Any) -> Column:
    import pandas as pd

    if isinstance(series.dtype, pd.CategoricalDtype):
        series = series.astype(object).map(str, na_action="ignore")
    if series.dtype.kind == "f":
        kind, dtype = ("single", np.float32) if series.dtype.itemsize <= 4 else ("number", float)
        return name, kind, series.to_numpy(dtype, na_value=np.nan).tobytes()
    values = series.astype(object).where(series.notna(), None).tolist()
    return listed_column(name, values)


def listed_column(name: str, values: Sequence[Any]) -> Column:
    """`None` is a gap. Values of several types become text."""
    kinds = {type(value) for value in values} - {type(None)}

    def are_all(*wanted: type) -> bool:
        return bool(kinds) and all(issubclass(kind, wanted) for kind in kinds)

    def each(convert: Any) -> list[Any]:
        return [None if value is None else convert(value) for value in values]

    if are_all(bool, np.bool_):
        return name, "truth", each(bool)
    if are_all(int, np.integer):
        wholes = each(int)
        fits = all(abs(whole or 0) < 2**63 for whole in wholes)
        return (name, "whole", wholes) if fits else (name, "text", each(str))
    if are_all(int, float, np.integer, np.floating):
        return name, "number", np.array(values, float).tobytes()
    if are_all(datetime.date):
        # The time on the clock is what tells of an item, whatever its zone.
        local = each(lambda when: when.replace(tzinfo=None) if hasattr(when, "tzinfo") else when)
        moments = np.array(local, "datetime64[us]").astype(np.int64).tolist()
        return (
            name,
            "moment",
            [when and moment for when, moment in zip(local, moments, strict=True)],
        )
    if are_all(np.ndarray, list, tuple) and np.asarray(values[0]).dtype.kind in "fiu":
        try:
            return name, "vector", np.array(values, np.float32).tobytes()
        except ValueError as error:
            raise ValueError(f"the vectors in the column `{name}` differ in length") from error
    return name, "text", each(str)


def as_table(columns: Mapping[str, np.ndarray], index: Any, library: str | None) -> Any:
    """A frame of the input's library, or of pandas if that is installed; else a dict of arrays."""
    if library == "polars":
        import polars as pl

        listed = {
            name: values.tolist() if values.dtype == object else values
            for name, values in columns.items()
        }
        return pl.DataFrame({"item": list(index), **listed}, strict=False)
    if importlib.util.find_spec("pandas") is None:
        return {"item": np.array(index), **columns}
    import pandas as pd

    return pd.DataFrame(columns, index=index)

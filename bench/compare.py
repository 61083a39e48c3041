"""Times fewlabel beside its peers, one after the other on the same cores.

    python bench/compare.py [PART ...]

It writes results/bench: a parquet table, a chart of the ratios and a page. Parts that are not named
keep their earlier rows. docs/performance.md lists the parts, and the data that they need in
$FEWLABEL_DATA or data/.
"""

import platform
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import polars as pl
from baselines import baselines
from bits import bits
from commands import commands, scale
from encoders import encoders
from everyday import everyday
from fidelity import fidelity
from growth import growth
from harness import LETTERS, ROOT, THREADS
from labels import additions, many_labels
from matplotlib.figure import Figure
from models import article, default
from package import package
from page import sitting, waits
from reading import reading
from trust import calibration, suspects

OUT = ROOT / "results" / "bench"
SPEED = encoders, default, article, baselines, package, reading, commands, everyday, waits
SIZE = scale, growth
QUALITY = fidelity, bits, many_labels, additions, calibration, suspects, sitting
PARTS = {part.__name__: part for part in (*SPEED, *SIZE, *QUALITY)}
TEXTS = ("part", "work", "unit", "peer", "machine")
NUMBERS = ("ours", "theirs", "ratio", "our_accuracy", "their_accuracy", "our_megabytes")
SCHEMA = pl.Schema({**dict.fromkeys(TEXTS, pl.String()), **dict.fromkeys(NUMBERS, pl.Float64())})


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(": ")[1] for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.machine()}, {THREADS} cores"


def run_part(name: str) -> pl.DataFrame:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for row in PARTS[name](Path(scratch)):
            rows.append(asdict(row) | {"ratio": row.ratio, "part": name, "machine": machine()})
            print(" | ".join(cells(rows[-1])), flush=True)
    return pl.DataFrame(rows, SCHEMA)


def cells(row: dict) -> list[str]:
    def figure(name: str, unit: str = "", factor: int = 1) -> str:
        value = row[name]
        if value is None:
            return ""
        if unit == "cosine":
            return f"{value:.6f}"
        if unit in ("%", "points"):
            return f"{value:.2f} {unit}"
        return f"{factor * value:{',.0f' if factor * value >= 99.95 else '#.3g'}} {unit}".strip()

    accuracies = [figure(name, factor=100) for name in ("our_accuracy", "their_accuracy")]
    ours, theirs = (
        figure(side, "ms", 1000)
        if row["unit"] == "s" and row["ours"] < 1
        else figure(side, row["unit"])
        for side in ("ours", "theirs")
    )
    memory = figure("our_megabytes")
    return [
        row["work"],
        ours,
        row["peer"] or "",
        theirs,
        figure("ratio"),
        " / ".join(filter(None, accuracies)),
        memory,
    ]


def draw(table: pl.DataFrame) -> None:
    rows = (
        table.drop_nulls("ratio")
        .filter(~pl.col("work").str.starts_with("TSV"), pl.col("unit") != "F1")
        .reverse()
    )
    figure = Figure(figsize=(9, 1.2 + 0.27 * len(rows)), layout="constrained")
    axes = figure.subplots()
    names = [f"{work} ({peer})" for work, peer in rows.select("work", "peer").rows()]
    colours = ["#0072b2" if ratio >= 1 else "#d55e00" for ratio in rows["ratio"]]
    bars = axes.barh(names, rows["ratio"] - 1, left=1, color=colours)
    axes.bar_label(bars, [f"{ratio:.3g}" for ratio in rows["ratio"]], padding=3)
    axes.set(xscale="log", xlim=(0.005, 60), xlabel="times better than the peer", ymargin=0.01)
    axes.set_xticks([0.01, 0.1, 0.5, 1, 2, 10, 50], ["0.01", "0.1", "0.5", "1", "2", "10", "50"])
    axes.grid(axis="x", alpha=0.3)
    figure.savefig(OUT / "ratios.png", dpi=130)


def page(table: pl.DataFrame) -> str:
    text = "# Benchmarks\n\n`just bench` wrote this page from `bench.parquet`. "
    text += "[Performance](../../docs/performance.md) explains it.\n\n![Ratios](ratios.png)\n"
    for (part, where), rows in table.group_by("part", "machine", maintain_order=True):
        text += f"\n## {part}\n\nOn {where}.\n\n"
        text += "| Work | fewlabel | Peer | Its figure | Ratio | Accuracy (%) | Memory (MB) |\n"
        text += "|---|--:|---|--:|--:|--:|--:|\n"
        text += "".join(f"| {' | '.join(cells(row))} |\n" for row in rows.to_dicts())
    return text


def main() -> None:
    if not set(sys.argv[1:]) <= PARTS.keys() or not LETTERS.is_dir():
        sys.exit(__doc__)
    OUT.mkdir(parents=True, exist_ok=True)
    path = OUT / "bench.parquet"
    for name in sys.argv[1:] or PARTS:
        rows = run_part(name)
        # Read only now, since parts that time nothing may run side by side.
        table = pl.read_parquet(path) if path.exists() else pl.DataFrame(schema=SCHEMA)
        table = pl.concat([table.filter(pl.col("part") != name), rows])
        table = table.sort(pl.col("part").cast(pl.Enum(list(PARTS))), maintain_order=True)
        table.write_parquet(path)
    draw(table)
    (OUT / "README.md").write_text(page(table))


if __name__ == "__main__":
    main()

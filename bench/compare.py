"""Times fewlabel beside PyTorch on EMNIST Letters, one after the other on the same cores.

    python bench/compare.py [default] [article] [labelling]

The data must be in $FEWLABEL_DATA or data/, where `fewlabel reproduce` puts it.
"""

import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("FEWLABEL_DATA", "data"))
LETTERS = DATA / "emnist-letters"
BUILT = ROOT / "target" / "release"
THREADS = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()


def run(*command: object) -> tuple[str, float, float]:
    """The output, the seconds, and the peak memory in MB."""
    start = time.perf_counter()
    child = subprocess.Popen([str(part) for part in command], stdout=subprocess.PIPE, text=True)
    assert child.stdout
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    kilobyte = 1024 if sys.platform == "darwin" else 1
    return output, time.perf_counter() - start, usage.ru_maxrss / kilobyte / 1024


def ours(task: str) -> dict[str, Any]:
    output, _, memory = run(BUILT / "examples" / "measure", DATA, task)
    return json.loads(output) | {"memory": memory}


def peer(script: str) -> dict[str, Any]:
    output, _, memory = run(sys.executable, ROOT / "bench" / script, LETTERS, "--threads", THREADS)
    return json.loads(output) | {"memory": memory}


def report(title: str, own: float, other: float, more_is_better: bool) -> None:
    ratio = own / other if more_is_better else other / own
    print(f"{title}: fewlabel {own:,.1f}, PyTorch {other:,.1f}, {ratio:.2f} times", flush=True)


def default() -> None:
    own, other = ours("posteriors"), peer("prototype.py")
    report("files to posteriors, seconds", own["seconds"], sum(other["seconds"].values()), False)
    report("default model, images/s", own["images_per_second"], other["images_per_second"], True)
    report("peak memory, MB", own["memory"], other["memory"], False)


def article() -> None:
    other = peer("article.py")["images_per_second"]
    for objective in ("exact", "sampled"):
        own = ours(objective)["images_per_second"]
        report(f"article's size, {objective}, images/s", own, other, True)


def idx(kind: str, header: int) -> np.ndarray:
    paths = sorted(LETTERS.glob(f"*-{kind}-idx*.gz"), reverse=True)
    return np.frombuffer(b"".join(gzip.decompress(p.read_bytes())[header:] for p in paths), "u1")


def answer_on_page(address: str, truth: np.ndarray, answers: int) -> list[float]:
    """Seconds from each answer to the next item. A person's pause lies between them."""

    def ask(path: str, action: dict[str, Any] | None = None) -> Any:
        body = json.dumps(action).encode() if action else None
        request = urllib.request.Request(address + path, body, {"Content-Type": "application/json"})
        return json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))

    row, waits = ask("state/labels")["item"]["row"], []
    for _ in range(answers):
        start = time.perf_counter()
        label = str(truth[row])
        ask("action", {"action": "set", "book": "labels", "row": row, "label": label, "was": ""})
        row = ask("state/labels")["item"]["row"]
        waits.append(time.perf_counter() - start)
        time.sleep(0.1)
    return waits


def labelling() -> None:
    """The commands and the page, which have no peer."""
    truth, binary = idx("labels", 8), BUILT / "fewlabel"
    with tempfile.TemporaryDirectory() as name:
        project = Path(name)
        items, labels, out = (project / f for f in ("items.npy", "labels.csv", "out.csv"))
        np.save(items, idx("images", 16).reshape(-1, 28, 28).transpose(0, 2, 1).copy())

        def time_command(*arguments: object) -> None:
            _, seconds, memory = run(binary, *arguments)
            print(f"{arguments[0]}: {seconds:.2f} s, {memory:.0f} MB", flush=True)

        time_command("fit", items, "-o", project)
        page = [str(binary), "label", str(project), "--no-open"]
        with subprocess.Popen(page, stdout=subprocess.PIPE, text=True) as server:
            assert server.stdout
            try:
                waits = answer_on_page(server.stdout.readline().strip(), truth, 100)
            finally:
                server.kill()
        print(f"from an answer to the next item: median {1000 * statistics.median(waits):.0f} ms")
        time_command("suggest", project, "-n", 20, "--labels", labels, "-o", project / "next.csv")
        time_command("predict", project, "--labels", labels, "-o", out)
        rows = np.loadtxt(out, str, delimiter=",", skiprows=1, usecols=(1, 5))
        right = (rows[:, 0].astype(int) == truth)[rows[:, 1] == "false"]
        print(f"accuracy from those 100 answers: {100 * right.mean():.1f}%")
        print(
            "refit, seconds by labels:",
            run(BUILT / "examples" / "measure", DATA, "refit", project)[0],
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (default, article, labelling)}
    if not set(sys.argv[1:]) <= parts.keys() or not LETTERS.is_dir():
        sys.exit(__doc__)
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()

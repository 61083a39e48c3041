"""The labelling page, through its own API: how long it waits, and how soon a data set is done."""

import json
import statistics
import subprocess
import time
import urllib.request
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from harness import FEWLABEL, Row, measure, write_labels
from projects import fitted


class Tab:
    def __init__(self, address: str) -> None:
        self.address, self.query = address, ""
        self.browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.query = f"?project={self.ask('state')['project']}"

    def ask(self, name: str, **body: Any) -> Any:
        data, kind = json.dumps({"tab": "bench", **body}).encode(), "application/json"
        address = f"{self.address}api/{name}{self.query}"
        return json.load(
            self.browser.open(urllib.request.Request(address, data, {"Content-Type": kind}))
        )

    def name(self, labels: dict[int, Any]) -> Any:
        """As on the page, the figures follow every action."""
        items = [{"row": row, "label": str(label)} for row, label in labels.items()]
        self.ask("action", id=uuid.uuid4().hex, action="name", book="labels", items=items)
        return self.ask("state")

    def at_rest(self) -> Any:
        """A person takes longer over an item than a refit does."""
        while not (state := self.ask("state"))["is_current"]:
            time.sleep(0.02)
        return state

    def accuracy(self, truth: np.ndarray) -> float:
        self.at_rest()
        lines = self.browser.open(f"{self.address}predictions.csv").read().splitlines()[1:]
        return float(np.mean([int(line.split(b",")[1]) for line in lines] == truth))


@contextmanager
def served(project: Path, labels: Path) -> Iterator[Tab]:
    command = [str(FEWLABEL), "label", str(project), "--labels", str(labels), "--no-open"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            assert server.stdout
            yield Tab(server.stdout.readline().strip())
        finally:
            server.kill()


def answer_waits(tab: Tab, truth: np.ndarray, answers: int, pause: float) -> float:
    """The median of the seconds from an answer to the next item."""
    row, waits = tab.ask("question")["item"]["row"], []
    for _ in range(answers):
        start = time.perf_counter()
        tab.name({row: truth[row]})
        row = tab.ask("question")["item"]["row"]
        waits.append(time.perf_counter() - start)
        time.sleep(pause)
    return statistics.median(waits)


def actions_to(goal: float, tab: Tab, truth: np.ndarray) -> int:
    """Follows the panel's advice. An action is an answer, a correction, or a confirmed screen."""
    actions, state = 0, tab.at_rest()
    while state["labels"] < max(20, 2 * len(state["classes"])) or state["rough"]["lacks_classes"]:
        row = tab.ask("question")["item"]["row"]
        tab.name({row: truth[row]})
        actions, state = actions + 1, tab.at_rest()
    screen = tab.ask("review")["items"]
    while tab.accuracy(truth) < goal:
        right = {
            item["row"]: truth[item["row"]]
            for item in screen
            if item["guess"][0] == str(truth[item["row"]])
        }
        wrong = {item["row"]: truth[item["row"]] for item in screen if item["row"] not in right}
        if wrong:
            tab.name(wrong)
            tab.at_rest()
        if right:
            tab.name(right)
        screen, actions = tab.ask("review")["items"], actions + len(wrong) + bool(right)
    return actions


def sitting(scratch: Path) -> Iterator[Row]:
    for name, goal in (("flowers", 0.99), ("banking77", 0.95)):
        counts = []
        for seed in range(3):
            project, truth = fitted(name, seed)
            with served(project.folder, scratch / f"{name}-{seed}.csv") as tab:
                counts.append(actions_to(goal, tab, truth))
        yield Row(f"{name}: to {goal:.0%} of all items", "actions", statistics.mean(counts))


def waits(scratch: Path) -> Iterator[Row]:
    project, truth = fitted("letters", 0)
    for count in (291, 20_000):
        title, labels = (
            f"letters, {count:,} labels",
            write_labels(scratch / f"{count}.csv", truth, count),
        )
        yield Row(f"{title}: a refit", "s", measure("library", project.folder, labels)["predict"])
        with served(project.folder, labels) as tab:
            yield Row(f"{title}: the next item", "s", answer_waits(tab, truth, 15, pause=1))
            screens, searches, screen = [], [], tab.ask("review")["items"]
            for turn in range(9):
                start = time.perf_counter()
                tab.name({item["row"]: truth[item["row"]] for item in screen})
                screen = tab.ask("review")["items"]
                screens.append(time.perf_counter() - start)
                time.sleep(1)
                start = time.perf_counter()
                tab.ask("review", search=str(10 + turn))
                searches.append(time.perf_counter() - start)
            yield Row(f"{title}: the next screen of 40", "s", statistics.median(screens))
            yield Row(f"{title}: a search", "s", statistics.median(searches))

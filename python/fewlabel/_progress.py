"""Messages and a progress bar on standard error, in a terminal or in Jupyter."""

import sys
import time

BAR_WIDTH = 24


class Show:
    """What the engine calls, ten times a second, with its new messages and its current task."""

    def __init__(self, verbose: bool = True) -> None:
        self.verbose = verbose
        self.line = ""
        self.started = ("", 0, 0.0)

    def __call__(self, messages: list[str], task: tuple[str, int, int] | None) -> None:
        if not self.verbose or sys.stderr is None:
            return
        has_bar = sys.stderr.isatty() or "ipykernel" in sys.modules
        line = self.describe(*task) if task and has_bar else ""
        if messages or line != self.line:
            erased = f"\r{' ' * len(self.line)}\r" if self.line else ""
            sys.stderr.write(erased + "".join(f"{message}\n" for message in messages) + line)
            sys.stderr.flush()
            self.line = line

    def describe(self, title: str, done: int, total: int) -> str:
        if self.started[0] != title:
            self.started = (title, done, time.monotonic())
        _, first, start = self.started
        share = min(done / max(total, 1), 1)
        line = f"{title} {'█' * int(BAR_WIDTH * share):░<{BAR_WIDTH}} {share:.0%}"
        if done <= first:
            return line
        return f"{line}, {(time.monotonic() - start) * (total - done) / (done - first):.0f} s left"


QUIET = Show(verbose=False)

"""The command `fewlabel`."""

import signal
import sys

from ._native import run_command


def main() -> int:
    # Python's own handler would wait for the command to end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_command([sys.executable, "-m", "fewlabel"], sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())

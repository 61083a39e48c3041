#!/bin/sh
# Builds our side, installs the peers once, and runs the comparison. PYTHON names an interpreter
# that has them already.
set -eu
cd "$(dirname "$0")/.."
cargo build --release --bins --examples
if [ -z "${PYTHON:-}" ]; then
    PYTHON=bench/.venv/bin/python
    python3 -m venv bench/.venv
    "$PYTHON" -m pip install --quiet numpy scikit-learn torch
fi
exec "$PYTHON" bench/compare.py "$@"

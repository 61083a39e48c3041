#!/bin/sh
# Builds our side, installs the peers once, and runs the comparison. PYTHON names an interpreter
# that has them already.
set -eu
cd "$(dirname "$0")/.."
cargo build --release --bins --examples
if [ -z "${PYTHON:-}" ]; then
    peers=$PWD/bench/.peers
    PYTHON=$peers/bin/python
    if [ ! -f "$peers/ready" ]; then
        conda=$(command -v micromamba || command -v mamba || command -v conda) || {
            echo "Installing the peers needs micromamba, mamba or conda." >&2
            exit 1
        }
        rm -rf "$peers"
        "$conda" create --quiet --yes --prefix "$peers" --override-channels --channel conda-forge \
            python=3.12 pip onnx onnxruntime pytorch-cpu scikit-learn transformers
        "$PYTHON" -m pip install --quiet cleanlab graphlearning matplotlib pandas pillow polars xgboost-cpu
        touch "$peers/ready"
    fi
fi
"$PYTHON" -m pip install --quiet --force-reinstall --no-deps .
exec "$PYTHON" bench/compare.py "$@"

# Shortcuts only: every recipe is one command that works without just.
set positional-arguments

_list:
    @just --list

# Run an experiment; the default is the article's sweep on EMNIST Letters
reproduce *ARGS:
    cargo run --release -- reproduce "$@"

# Print the summary tables of some results
show *ARGS:
    cargo run --release -- show "$@"

# Run the tests
test *ARGS:
    cargo test --release "$@"

# Check the format and the lints of the Rust code
lint:
    cargo fmt --check && cargo clippy --all-targets -- -D warnings

# Time fewlabel beside its peers; the machine should be idle
bench *ARGS:
    sh bench/run.sh "$@"

# Start a baseline of your own, and add it to an experiment
new-baseline NAME EXPERIMENT="digits":
    sh templates/new-baseline.sh "$1" "$2"

#!/bin/sh
# Makes crates/baseline-NAME from the template, registers it, and adds it to an experiment.
set -eu
cd "$(dirname "$0")/.."
name=${1:?usage: new-baseline.sh NAME [EXPERIMENT]}
experiment=experiments/${2:-digits}.toml
crate=crates/baseline-$name
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)

fail() { echo "error: $1" >&2; exit 1; }
expr "x$name" : 'x[a-z][a-z0-9-]*$' >/dev/null || fail "a name has small letters, digits and -"
[ ! -e "$crate" ] || fail "$crate exists"
[ -f "$experiment" ] || fail "there is no $experiment"

mkdir -p "$crate/src"
for file in Cargo.toml src/lib.rs; do
    sed "s/NAME/$name/" "templates/baseline/$file" >"$crate/$file"
done

# Puts a line after the first one that matches a pattern.
insert() {
    text=$(awk -v pattern="$2" -v line="$3" '{ print } $0 ~ pattern && !done { print line; done = 1 }' "$1")
    printf '%s\n' "$text" >"$1"
}
insert crates/cli/Cargo.toml '^# Baselines' \
    "fewlabel-baseline-$name = { path = \"../baseline-$name\", version = \"$version\" }"
insert crates/cli/src/baselines.rs '^pub const METHODS' \
    "    fewlabel_baseline_$(echo "$name" | tr - _)::METHOD,"
printf '\n[[baseline]]\nmethod = "%s"\n' "$name" >>"$experiment"

echo "Made $crate, and added it to $experiment. Write your method in $crate/src/lib.rs."

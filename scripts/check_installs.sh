#!/usr/bin/env bash
# Installs the committed tree in the ways that are named (wheel, archive, git, crates), and runs each from
# `init` to a trained selection, outside the checkout and with no Rust on the path. Run release.sh first.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# Unoptimised, since what is checked is that the sources are whole and the lock file holds.
export CARGO_TARGET_DIR=$checkout/target/installs CARGO_PROFILE_DEV_DEBUG=false

install_wheel() {
    python3 -m venv wheel
    wheel/bin/pip install --quiet --no-index "$checkout"/target/dist/*.whl
}

install_archive() {
    mkdir -p archive/bin
    tar -xzf "$checkout"/target/dist/*.tar.gz -C archive/bin --strip-components 1
}

install_git() {
    cargo install --quiet --debug --locked --root git --git "file://$checkout" shortlist-cli shortlist-trainer
}

# A folder of the packaged crates and their dependencies stands in for the registry.
install_crates() {
    cargo package --quiet --locked --workspace --no-verify --manifest-path "$checkout/Cargo.toml" \
        --exclude shortlist-testkit --exclude shortlist-e2e
    cargo vendor --quiet --locked --manifest-path "$checkout/Cargo.toml" registry >/dev/null
    for crate in "$CARGO_TARGET_DIR"/package/*.crate; do
        tar -xzf "$crate" -C registry
        sum=$(shasum --algorithm 256 "$crate")
        echo "{\"files\": {}, \"package\": \"${sum%% *}\"}" >"registry/$(basename "$crate" .crate)/.cargo-checksum.json"
    done
    cargo install --quiet --debug --locked --root crates shortlist-cli shortlist-trainer \
        --config 'source.crates-io.replace-with="packaged"' --config "source.packaged.directory=\"$scratch/registry\""
}

main_job() (
    pytest=$(command -v pytest)
    export PATH=$scratch/$1/bin:/usr/bin:/bin CI=true PYTHONDONTWRITEBYTECODE=1
    if command -v cargo; then exit 1; fi
    commit() { git add --all && git -c user.name=test -c user.email=test@example.invalid commit --quiet --message "$1"; }
    git init --quiet --initial-branch main "$1-project"
    cd "$1-project"
    for module in apple birch cedar daisy elm fern grape hazel; do
        echo "OK = True" >$module.py
        printf 'import %s\ndef test_it():\n    assert %s.OK\n' $module $module >test_$module.py
    done
    commit Start
    shortlist init --store "$scratch/$1-store"
    echo "full_run_share = 0" >>shortlist.toml
    commit Adopt
    shortlist run --strict -- "$pytest" -q
    shortlist pull --all
    shortlist-trainer train
    shortlist push --model
    rm -r .shortlist
    git switch --quiet --create topic
    echo "OK = False" >fern.py
    commit Break
    if shortlist run --strict --budget 50% --plan plan.json -- "$pytest" -q; then exit 1; fi
    grep --quiet '"verdict": "subset"' plan.json
    test "$(find "$scratch/$1-store/records" -name '*.json.gz' | wc -l)" = 1
    test "$(find "$scratch/$1-store" -name '*.parquet' | wc -l)" = 1
)

for way in "$@"; do
    "install_$way"
    main_job "$way" >"$way.log" 2>&1 &
    wait $! || { cat "$way.log"; echo "$way: failed"; exit 1; }
    echo "$way: ok"
done

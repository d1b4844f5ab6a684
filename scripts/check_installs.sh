#!/usr/bin/env bash
# Installs the committed code outside the checkout with the newest dependencies, from a wheel and
# from git, and runs every example in the docs with each.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD uv=$PWD/.venv/bin/uv temporary=$(mktemp -d)
trap 'rm -rf "$temporary"' EXIT
git clone --quiet . "$temporary/clone"
cd "$temporary"
"$uv" build --quiet --python "$root/.venv/bin/python" --wheel --out-dir . clone
rm -r clone/harmonize clone/configs clone/checkpoints/*.safetensors # only an installed copy remains

for source in "file://$(realpath ./*.whl)" "git+file://$root"; do
    "$uv" venv --quiet --clear --python "$root/.venv/bin/python" environment
    "$uv" pip install --quiet --python environment "harmonize[all] @ $source" pytest hypothesis
    (cd clone && ../environment/bin/pytest -q tests/test_docs.py tests/cli/test_conventions.py)
done

#!/usr/bin/env bash
# Creates .venv with Python VERSION, and installs uv into it. A .venv of that version is kept.
# Usage: scripts/create_venv.sh VERSION [INTERPRETER]
set -euo pipefail
version=$1

has_version() {
  [[ $("$1" --version 2>/dev/null) == "Python $version."* ]]
}

find_interpreter() {
  for candidate in "${@:2}" "python$version" python3 "$(uv python find --system "$version" 2>/dev/null)"; do
    has_version "$candidate" && echo "$candidate" && return
  done
  echo "error: Python $version is required. Run 'uv python install $version', or get it from python.org." >&2
  return 1
}

if ! has_version .venv/bin/python; then
  interpreter=$(find_interpreter "$@")
  "$interpreter" -m venv --clear .venv
fi
[[ -x .venv/bin/uv ]] || .venv/bin/python -m pip install --quiet --constraint constraints.txt uv

# shellcheck shell=bash
# Sourced by the other scripts: it moves to the checkout, and gives them a scratch folder outside it.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD
version=$(<.python-version) # the Python that the project is developed and tested on
oldest=3.12                 # that it supports, and so the one that builds its abi3 wheels
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# find_python 3.15: print the path of that Python, from PATH or pyenv.
find_python() {
    PYENV_VERSION=$1 "python$1" -c 'import sys; print(sys.executable)' 2>/dev/null ||
        { echo "Python $1 is neither on PATH nor in pyenv." >&2; return 1; }
}

# make_environment FOLDER PYTHON_VERSION PIP_ARGUMENT...
make_environment() {
    local python
    python=$(find_python "$2")
    "$python" -m venv "$1"
    "$1/bin/python" -m pip install --quiet "${@:3}"
}

# away COMMAND...: run it beside the tests, docs and examples, where only an installed fastlogreg imports.
away() {
    mkdir -p "$scratch/away"
    cp -r "$root"/{README.md,docs,examples,pyproject.toml,tests} "$scratch/away"
    (cd "$scratch/away" && "$@")
}

# check_installed PYTHON_COMMAND...: the quickstart and the tests.
check_installed() {
    away "$@" -c 'import fastlogreg; fastlogreg.show_versions()' &&
        away "$@" examples/quickstart.py &&
        away "$@" -m pytest -q
}

# unpack_source FOLDER: the files that git does not ignore, so that a build with other flags shares nothing.
unpack_source() {
    mkdir -p "$1"
    git ls-files -z --cached --others --exclude-standard | tar --null -T - -c | tar -x -C "$1"
}

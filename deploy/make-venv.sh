#!/usr/bin/env bash
# Make DIR a virtual environment of the Python in .python-version. One that is so already is left alone.
# Usage: [PYTHON=path] deploy/make-venv.sh DIR
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
version=$(cat "$checkout/.python-version")
fetched=$checkout/.python

# Debian's Python lacks ensurepip, and so cannot make an environment, until python3-venv is installed.
suits() {
    "$1" -c "import sys, $2; sys.exit('%d.%d' % sys.version_info[:2] != '$version')" 2>/dev/null
}

find_python() {
    for python in "python$version" python3 "$fetched/bin/python$version"; do
        if suits "$python" ensurepip; then return; fi
    done
    echo "Fetching Python $version into $fetched." >&2
    "$checkout/deploy/fetch-python.sh" "$fetched"
}

if suits "$1/bin/python" pip; then exit; fi
if [[ -z ${PYTHON:-} ]]; then
    find_python
elif suits "$PYTHON" ensurepip; then
    python=$PYTHON
else
    echo "edge needs Python $version with its venv module, and PYTHON=$PYTHON is not that, so leave it out." >&2
    exit 1
fi
[[ ! -e $1 ]] || echo "Replacing $1, which does not hold Python $version." >&2
"$python" -m venv --clear "$1"

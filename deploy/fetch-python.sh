#!/usr/bin/env bash
# Fetch the Python of .python-version through uv, into the new folder DIR, and write nothing elsewhere.
# Usage: deploy/fetch-python.sh DIR [PLATFORM], where PLATFORM is, for example, linux-aarch64-gnu.
set -euo pipefail

version=$(cat "$(dirname "$0")/../.python-version")
mkdir -p "$(dirname "$1")"
scratch=$(cd "$(mktemp -d "$1.XXXXXX")" && pwd)
trap 'rm -rf "$scratch"' EXIT

fetch() {
    # Away from the checkout, where pyenv's python3 would insist on the version that is missing.
    cd /
    if ! uv=$(command -v uv); then
        uv=$scratch/uv/bin/uv
        python3 -m venv "$scratch/uv" && "$scratch/uv/bin/pip" install --quiet --no-cache-dir uv || return
    fi
    "$uv" python install --no-cache --no-bin --install-dir "$scratch/got" "cpython-$version${1:+-$1}"
}

if ! (fetch "${2:-}") >"$scratch/log" 2>&1; then
    reason=$(grep . "$scratch/log" | tail -n 1 | sed 's/^ *//; s/\.$//')
    echo "edge needs Python $version, and uv could not fetch it ($reason), so install Python $version" \
        "or connect to the internet, and try again." >&2
    exit 1
fi
rm -rf "$1"
mv "$scratch/got/cpython-$version."*/ "$1"
